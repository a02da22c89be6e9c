// Sessions: one user's credentials, cookies and token on one side.

/**
 * An envelope with the credentials added.
 * @typedef {{version: number, timeoutMs: number, wantBody: boolean, query: string, params: import('k6/http').Params}} Dressed
 *
 * @typedef {{name: string, value: string, path: string}} Cookie
 *
 * What a login gave. way counts through loginWays, and renewAt is zero when no expiry is known.
 * @typedef {{id: string, token?: string, cookies: Cookie[], reply?: Json, way: number, renewAt: number}} Ticket
 */

// Ways to write a token in Authorization, for specs that do not say. The first follows the spec,
// and the last also puts it in each of TOKEN_HEADERS.
const TOKEN_PREFIXES = [undefined, 'Bearer ', 'Token ', '', 'JWT ', 'Bearer '];
const TOKEN_HEADERS = ['x-access-token', 'x-auth-token', 'auth-token', 'x-token', 'token'];
/** The header that must repeat a cookie, by the end of its name: a service may put its own before that. @type {[RegExp, string][]} */
const CSRF_HEADERS = [[/csrftoken$/, 'x-csrftoken'], [/xsrf-token$/i, 'x-xsrf-token'], [/csrf([-_](access_)?token)?$/i, 'x-csrf-token']];
// What browsers offer. k6 offers nothing unless it is told to.
const ENCODINGS = 'gzip, deflate, br, zstd';
const LOGIN_TRIES = 4;
// A reply may quote a token that has since been replaced.
const REMEMBERED_LOGINS = 8;

/** @param {string} userAndPassword @returns {string} */
const basicHeader = (userAndPassword) => `Basic ${encoding.b64encode(userAndPassword)}`;

/** @param {Texts} cookies @param {Texts} headers */
function repeatCsrfCookie(cookies, headers) {
  for (const name of Object.keys(cookies)) {
    const header = CSRF_HEADERS.find(([ending]) => ending.test(name))?.[1];
    if (header) headers[header] ??= cookies[name].replace(/%3D/gi, '=');
  }
}

class Session {
  /** @param {Settings} settings @param {Book} book */
  constructor(settings, book) {
    this.settings = settings;
    this.book = book;
    this.url = settings.url.replace(/\/+$/, '');
    this.origin = /^\w+:\/\/[^/]*/.exec(this.url)?.[0] ?? this.url;
    const headers = settings.headers ?? {};
    /** The name by which the config calls the service, if it is not the one in its URL. */
    this.host = String(headerOf(headers, 'host') ?? '');
    // Cookies ignore ports, so the sides would share k6's own jar.
    this.jar = new http.CookieJar();
    this.renewable = Boolean(settings.login || settings.oauth2);
    this.token = settings.bearer;
    /** @type {Texts} */
    this.loginCookies = {};
    /** Changes with the credentials, so that requests know to dress again. */
    this.version = 0;
    this.freshConnections = false;
    this.decodes = true;
    /** A harness that keeps no metrics by URL turns this off, and saves the cost of a tag. */
    this.namesRequests = true;
    // A client that sends Authorization each time needs no session, and one would spare it the check.
    this.cookieless = !this.renewable && Boolean(settings.basic || settings.bearer || headerOf(headers, 'authorization'));
    /** The recipes that are refused with cookies and without. @type {Set<Recipe>} */
    this.refusedAnyway = new Set();
    this.renewAt = this.renewable ? 0 : Infinity;
    /** @type {SetUpFailure | undefined} */
    this.failure = undefined;
    /** @type {Ticket | undefined} */
    this.ticket = undefined;
    this.secrets = [...(settings.secrets || [])];
    /** The token and cookies after each of the last logins. @type {(string | undefined)[][]} */
    this.issued = [];
    /** A request that validation has sent in a batch already. @type {{request: Request, response: Response} | undefined} */
    this.early = undefined;
  }

  /** @param {boolean} fresh  whether each request closes its connection */
  useFreshConnections(fresh) {
    if (fresh !== this.freshConnections) this.version++;
    this.freshConnections = fresh;
  }

  /** Stops asking for compression when a body is to be read. @returns {boolean} whether that is a change */
  readUncompressed() {
    if (!this.decodes) return false;
    this.decodes = false;
    this.version++;
    return true;
  }

  /**
   * Stops returning cookies, since a session that the service began on its own may have turned CSRF checks on.
   * @param {Request} request  that was refused @returns {boolean} whether it is worth sending again
   */
  dropCookies({ envelope, url }) {
    const needsThem = !this.token && Object.keys(this.loginCookies).length > 0;
    if (this.cookieless || needsThem || this.refusedAnyway.has(envelope.recipe) || Object.keys(this.jar.cookiesForURL(url)).length === 0) return false;
    return (this.cookieless = true);
  }

  /** Undoes dropCookies. @param {Request} request  that was refused all the same */
  keepCookies({ envelope }) {
    this.cookieless = false;
    this.refusedAnyway.add(envelope.recipe);
    this.version++;
  }

  /** @param {string} address @returns {string} its path and query if it is on this service, and else all of it */
  localPath(address) {
    const own = addressOf(this.url);
    const to = addressOf(address, own?.scheme);
    const isOwn = to && (to.origin === own?.origin || (this.host !== '' && to.origin === addressOf(`//${this.host}`, own?.scheme)?.origin));
    return isOwn ? to.path + (/\?[^#]*/.exec(address)?.[0] ?? '') : address;
  }

  /** @param {Recipe} recipe @returns {Scheme[]} */
  schemesOf(recipe) {
    return this.book.security[nameOf(recipe)] || [];
  }

  /** Whether a parameter is a credential, which must not be made up. @param {Recipe} recipe @param {Parameter} p @returns {boolean} */
  supplies(recipe, p) {
    const secured = this.schemesOf(recipe).some((scheme) => scheme.kind === p.in && scheme.name === p.name);
    return (secured && Boolean(this.settings.apiKey || this.token || this.renewable)) || (p.in === 'cookie' && p.name in this.loginCookies);
  }

  /** Where each credential goes. @param {Recipe} recipe @returns {Object<string, Texts>} by header, query and cookie */
  credentials(recipe) {
    // An identity provider on another host gets none of the service's credentials.
    const { headers = {}, cookies = {}, basic, apiKey, login } = recipe.foreign ? {} : this.settings;
    /** @type {Object<string, Texts>} */
    const placed = { header: dictionary(), query: dictionary(), cookie: Object.assign(dictionary(), cookies) };
    for (const name of Object.keys(headers)) placed.header[name.toLowerCase()] = headers[name];
    const schemes = this.schemesOf(recipe);
    const keys = schemes.filter((scheme) => scheme.name && placed[scheme.kind]);
    const bearer = schemes.find((scheme) => scheme.kind === 'bearer');
    const nameIn = (/** @type {Scheme} */ scheme) => (scheme.kind === 'header' ? scheme.name.toLowerCase() : scheme.name);
    const place = (/** @type {Scheme} */ scheme, /** @type {string} */ secret) => {
      placed[scheme.kind][nameIn(scheme)] ??= (scheme.prefix && !secret.includes(' ') ? scheme.prefix : '') + secret;
    };
    const token = recipe.login ? undefined : this.token;

    if (apiKey) keys.forEach((scheme) => place(scheme, apiKey));
    if (apiKey && keys.length === 0) {
      place(bearer && !token ? { kind: 'header', name: 'authorization', prefix: bearer.prefix } : { kind: 'header', name: 'x-api-key' }, apiKey);
    }
    const onlyBasic = schemes.length > 0 && schemes.every((scheme) => scheme.kind === 'basic');
    const password = onlyBasic ? basic || login?.basic : !token && basic;
    if (password) {
      placed.header.authorization ??= basicHeader(password);
    } else if (token) {
      const open = keys.filter((scheme) => !(nameIn(scheme) in placed[scheme.kind]) && !(scheme.name in this.loginCookies));
      const prefix = TOKEN_PREFIXES[this.book.tokenStyle];
      if (prefix !== undefined || bearer || open.length === 0) placed.header.authorization = (prefix ?? bearer?.prefix ?? 'Bearer ') + token;
      if (!bearer) open.forEach((scheme) => place(scheme, token));
      if (this.book.tokenStyle === TOKEN_PREFIXES.length - 1) TOKEN_HEADERS.forEach((name) => place({ kind: 'header', name }, token));
    }
    if (!recipe.login) repeatCsrfCookie(this.loginCookies, placed.header);
    return placed;
  }

  /** Adds the credentials to an envelope. @param {Envelope} envelope @param {number} timeoutMs @param {boolean} wantBody @returns {Dressed} */
  dress(envelope, timeoutMs, wantBody) {
    const { header, query, cookie } = this.credentials(envelope.recipe);
    const headers = { ...envelope.headers, ...header, ...envelope.ownHeaders };
    if (this.decodes || !wantBody) headers['accept-encoding'] ??= ENCODINGS;
    if (this.freshConnections) headers.connection = 'close';
    const cookies = { ...envelope.cookies, ...cookie };
    const pairs = Object.keys(cookies).map((name) => `${name}=${cookies[name]}`);
    if (pairs.length > 0) headers.cookie = [headers.cookie, ...pairs].filter(Boolean).join('; ');
    /** @type {import('k6/http').Params} */
    const params = { headers, jar: this.jar, redirects: 0, timeout: timeoutMs, responseType: wantBody ? 'text' : 'none' };
    // A measured login must not replace the session's cookies.
    if (envelope.recipe.login) params.jar = new http.CookieJar();
    // Without a name, k6 keeps metrics for every distinct URL.
    if (this.namesRequests && envelope.recipe.parameters) params.tags = { name: envelope.recipe.path };
    const suffix = Object.keys(query).map((name) => `${encodeURIComponent(name)}=${encodeURIComponent(query[name])}`).join('&');
    return (envelope.dressed = { version: this.version, timeoutMs, wantBody, query: suffix, params });
  }

  /** Sends with k6's http.request, or whatever takes its arguments. @template [T=Response] @param {Request} request @param {number} timeoutMs @param {boolean} wantBody @param {(...args: Parameters<typeof http.request>) => T} [send] @returns {T} */
  transmit(request, timeoutMs, wantBody, send = /** @type {() => T} */ (/** @type {unknown} */ (http.request))) {
    if (this.early?.request === request) {
      const { response } = this.early;
      this.early = undefined;
      return /** @type {T} */ (response);
    }
    let dressed = request.envelope.dressed;
    if (!dressed || dressed.version !== this.version || dressed.timeoutMs !== timeoutMs || dressed.wantBody !== wantBody) {
      dressed = this.dress(request.envelope, timeoutMs, wantBody);
    }
    const url = dressed.query ? request.url + (request.url.includes('?') ? '&' : '?') + dressed.query : request.url;
    // k6 has no way to turn its jar off.
    if (this.cookieless) dressed.params.jar = new http.CookieJar();
    return send(request.method, url, request.body, dressed.params);
  }

  /** Gets a token or a session cookie. A failure is kept in this.failure. @param {number} timeoutMs @returns {boolean} */
  logIn(timeoutMs) {
    let refusal;
    for (const [way, makeRequest] of loginWays(this).entries()) {
      const request = (!this.ticket || this.ticket.way === way) && makeRequest(timeoutMs);
      if (!request) continue;
      let response;
      for (let tries = 0; tries < LOGIN_TRIES && (!response || response.status >= 500); tries++) response = this.transmit(request, timeoutMs, true);
      const sentBack = succeeded(response.status) && leadsBackToLogin(request, response, this, timeoutMs);
      if (succeeded(response.status) && !sentBack) return this.adopt(nameOf(request.envelope.recipe), response, way, request.pageCookies ?? []);
      const said = sentBack ? 'led back to its form, so the credentials were refused' : describe(answerOf(response, true), this.secrets);
      // The ways before the form's were refused for want of its token.
      if (!refusal || request.pageCookies) refusal = { message: `the login ${nameOf(request.envelope.recipe)} ${said}`, status: sentBack ? 401 : response.status };
      if (response.status === 429 && this.borrowTicket()) return true;
      if (response.status === 0 || response.status === 429) break;
    }
    if (!refusal && this.settings.login) return this.fail('the login form is no longer shown', 0);
    if (!refusal) return this.fail('auth.oauth2 has no token_url, and the spec names none', 0);
    return this.fail(refusal.message, refusal.status);
  }

  /** Takes the latest login of another user, or of an earlier k6. @returns {boolean} whether there was one */
  borrowTicket() {
    const kept = this.settings.ticketUrl && http.get(this.settings.ticketUrl, { responseType: 'text' }).body;
    if (!kept) return false;
    /** @type {Ticket} */
    const ticket = JSON.parse(String(kept));
    if (ticket.id === this.ticket?.id) return false;
    this.start(ticket);
    return true;
  }

  /** @param {string} message @param {number} status @returns {false} */
  fail(message, status) {
    this.failure = new SetUpFailure(message, { status });
    // Wrong credentials stay wrong, and repeating them can get an account locked.
    this.renewAt = Date.now() + (status >= 400 && status < 500 && !this.ticket ? 30000 : 1000);
    return false;
  }

  /** @param {string} name  of the login @param {Response} response @param {number} way @param {Cookie[]} pageCookies  of its form @returns {boolean} */
  adopt(name, response, way, pageCookies) {
    const path = this.settings.login?.token;
    const token = tokenIn(response, path);
    const reply = parseJson(response.body);
    const cookies = [...pageCookies.filter((cookie) => !(cookie.name in response.cookies)), ...cookiesOf(response)];
    if (!token && (path || cookies.length === 0)) {
      const fields = isObject(reply) ? `; its fields are ${Object.keys(reply).join(', ')}` : '';
      return this.fail(`the reply of the login ${name} holds no token${path ? ` at ${path}` : ' and sets no cookie'}${fields}`, response.status);
    }
    const stated = Number(findNamed(reply, ['expiresin']));
    const seconds = stated > 0 ? stated : claimsOf(token).exp - Date.now() / 1000;
    this.start({ id: String(Math.random()), token, cookies, reply, way, renewAt: seconds > 0 ? Date.now() + Math.max(seconds * 800, 200) : 0 });
    if (this.settings.ticketUrl) http.put(this.settings.ticketUrl, JSON.stringify(this.ticket));
    return true;
  }

  /** @param {Ticket} ticket */
  start(ticket) {
    this.ticket = ticket;
    this.token = ticket.token;
    for (const { name, value, path } of ticket.cookies) {
      // Set again without Secure and Domain, which a side on plain loopback would never match.
      this.jar.set(`${this.url}/`, name, value, { path: path || '/' });
      this.loginCookies[name] = value;
    }
    this.issued = [...this.issued, [this.token, ...Object.values(this.loginCookies)]].slice(-REMEMBERED_LOGINS);
    this.secrets = [...(this.settings.secrets || []), ...this.issued.flat()].filter(Boolean);
    this.failure = undefined;
    this.renewAt = ticket.renewAt || Infinity;
    this.version++;
  }
}
