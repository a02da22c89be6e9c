// Logins: the requests that get a token, best first.

const FORM = { mediaType: 'application/x-www-form-urlencoded', encoding: 'form' };
const PASSWORD_FIELD = 'form input[type=password i]';
const JSON_BODY = { mediaType: 'application/json', encoding: 'json' };

/**
 * A way to log in makes its request, or none where the service has no use for it.
 * @typedef {(timeoutMs: number) => (Request & {pageCookies?: Cookie[]}) | undefined} LoginWay
 * @param {Session} session @returns {LoginWay[]}
 */
function loginWays(session) {
  if (!session.settings.login) return clientCredentialLogins(session).map((request) => () => request);
  const plain = passwordLogins(session);
  return [...plain.map((request) => () => request), (timeoutMs) => formLogin(session, plain[0], timeoutMs)];
}

/**
 * Fills in the login form as a browser does, for a service that checks a CSRF token.
 * @param {Session} session @param {Request} plain  the login without the form @param {number} timeoutMs @returns {ReturnType<LoginWay>}
 */
function formLogin(session, plain, timeoutMs) {
  const given = session.settings.login.body;
  if (!isObject(given)) return undefined;
  const { recipe } = plain.envelope;
  // Some services show the form only on the front page.
  for (const url of [plain.url, `${session.url}/`]) {
    const page = loginPage(session, recipe, url, {}, timeoutMs);
    if (!page) continue;

    const hidden = page.html(PASSWORD_FIELD).first().closest('form').find('input[type=hidden i][name]').toArray();
    const fields = Object.assign(dictionary(), Object.fromEntries(hidden.map((input) => [input.attr('name'), input.attr('value') ?? ''])), given);
    const request = loginRequest(recipe, plain.url, FORM, fields, session.settings.login.basic);
    const { headers, cookies } = request.envelope;
    const pageCookies = cookiesOf(page);
    for (const { name, value } of pageCookies) cookies[name] = value;
    repeatCsrfCookie(cookies, headers);
    headers.accept = 'text/html, */*;q=0.5';
    headers.origin = session.host ? session.origin.replace(/\/\/.*/, `//${session.host}`) : session.origin;
    headers.referer = headers.origin + url.slice(session.origin.length);
    return { ...request, pageCookies };
  }
  return undefined;
}

/** @param {Response} response @returns {boolean} */
const isPage = (response) => response.status === 200 && /html/i.test(response.headers['Content-Type'] ?? '');

/** @param {Response} response @returns {boolean} */
const showsLoginForm = (response) => isPage(response) && textOf(response) !== '' && response.html(PASSWORD_FIELD).size() > 0;

/**
 * A form that is refused comes back with a success status.
 * @param {Request & {pageCookies?: Cookie[]}} request @param {Response} response @param {Session} session @param {number} timeoutMs @returns {boolean}
 */
function leadsBackToLogin(request, response, session, timeoutMs) {
  if (response.status < 300) return showsLoginForm(response);
  const pathOf = (/** @type {string} */ address) => session.localPath(address).split(/[?;]/)[0].replace(/\/$/, '');
  const path = pathOf(response.headers.Location ?? '');
  if (path !== '') return path === pathOf(request.url);
  // The front page may hold the form, or be where a user who got in is sent.
  const cookies = Object.fromEntries([...(request.pageCookies ?? []), ...cookiesOf(response)].map(({ name, value }) => [name, value]));
  return loginPage(session, request.envelope.recipe, `${session.url}/`, cookies, timeoutMs) !== undefined;
}

/** @param {Session} session @param {Recipe} recipe @param {string} url @param {Texts} cookies @param {number} timeoutMs @returns {Response | undefined} the page, if it shows a login form */
function loginPage(session, recipe, url, cookies, timeoutMs) {
  // A new envelope has a new jar, so the page sets its cookies again.
  const get = (/** @type {boolean} */ wantBody) =>
    session.transmit({ envelope: { recipe, headers: { accept: 'text/html' }, ownHeaders: {}, cookies }, method: 'GET', url, body: null }, timeoutMs, wantBody);
  const unread = get(false);
  if (!isPage(unread) || !isReadable(unread, MOST_READ_BYTES)) return undefined;
  const page = get(true);
  return showsLoginForm(page) ? page : undefined;
}

/** @param {Response} response @returns {Cookie[]} those that it sets, and does not clear */
function cookiesOf(response) {
  return Object.values(response.cookies || {})
    .map((values) => values[values.length - 1])
    .map(({ name, value, path }) => ({ name, value, path }))
    .filter((cookie) => cookie.value);
}

/**
 * @param {Recipe} recipe @param {string} url @param {Omit<Body, 'node'> | undefined} body @param {Json} value
 * @param {string} [basic] @returns {Request}
 */
function loginRequest(recipe, url, body, value, basic) {
  const envelope = { recipe, headers: { accept: 'application/json, */*;q=0.5' }, ownHeaders: {}, cookies: {} };
  if (body) envelope.headers['content-type'] = contentTypeOf(body);
  if (basic) envelope.ownHeaders.authorization = basicHeader(basic);
  return { envelope, method: recipe.method, url, body: body ? encodeBody(body, value) : null };
}

/** @param {Session} session @returns {Request[]} */
function passwordLogins(session) {
  const { login } = session.settings;
  const recipe = PLAN.recipes[session.book.recipes[session.book.login]];
  const url = session.url + (recipe.bare ? login.path : recipe.path).replace(/^\/*/, '/');
  const given = login.body;
  if (given === undefined || given === null) return [loginRequest(recipe, url, recipe.bodies?.[0], {}, login.basic)];

  const inQuery = (recipe.parameters || []).filter((p) => p.in === 'query' && isObject(given) && p.name in given);
  const described = recipe.bare ? [] : recipe.bodies || [];
  if (described.length > 0) return described.map((body) => loginRequest(recipe, url, body, withRequiredFields(given, body.node), login.basic));
  if (inQuery.length > 0) {
    return [loginRequest(recipe, `${url}?${inQuery.flatMap((p) => encodeQuery(p.name, given[p.name], p)).join('&')}`, undefined, null, login.basic)];
  }
  const takesBasic = session.schemesOf(recipe).some((scheme) => scheme.kind === 'basic');
  const basic = login.basic || (takesBasic ? userAndPasswordIn(given) : undefined);
  return [JSON_BODY, FORM].map((body) => loginRequest(recipe, url, body, given, basic));
}

/** @param {Json} body @returns {string | undefined} */
function userAndPasswordIn(body) {
  const user = findNamed(body, ['username', 'user', 'email', 'login', 'name']);
  const password = findNamed(body, ['password', 'pass', 'secret']);
  return user !== undefined && password !== undefined ? `${user}:${password}` : undefined;
}

/** Adds what the spec requires beside the credentials, such as grant_type. @param {Json} given @param {Node} node @returns {Json} */
function withRequiredFields(given, node) {
  if (!isObject(given)) return given;
  if (node.kind === 'choice') return withRequiredFields(given, node.items[node.items.length - 1]);
  const body = Object.assign(dictionary(), given);
  for (const { name, need, node: value } of node.fields || []) {
    if (name in body || value.kind !== 'scalar') continue;
    if (name === 'grant_type' && value.values.includes('password')) body[name] = 'password';
    else if (need === REQUIRED) body[name] = value.values[0];
  }
  return body;
}

/** @param {Session} session @returns {Request[]} */
function clientCredentialLogins(session) {
  const { tokenUrl, clientId, clientSecret, scope } = session.settings.oauth2;
  const path = tokenUrl || session.book.tokenPath;
  if (!path) return [];
  const url = /^https?:\/\//i.test(tokenUrl) ? tokenUrl : session.url + path.replace(/^\/*/, '/');
  const recipe = { method: 'POST', path, login: true, foreign: !url.startsWith(`${session.url}/`) };
  const grant = { grant_type: 'client_credentials', ...(scope ? { scope } : {}) };
  const withClient = { ...grant, client_id: clientId, client_secret: clientSecret };
  // Servers take the client in one place or the other, and some refuse both at once.
  return [
    loginRequest(recipe, url, FORM, grant, `${encodeURIComponent(clientId)}:${encodeURIComponent(clientSecret)}`),
    loginRequest(recipe, url, FORM, withClient),
    loginRequest(recipe, url, JSON_BODY, withClient),
  ];
}
