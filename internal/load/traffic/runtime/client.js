// Clients: what a harness drives. Each is one user on one side.

// What frameworks answer to a request that fails their CSRF check.
const CSRF_STATUSES = [403, 419];
const RENEWALS = 20;
const LONGEST_PAUSE_MS = 600;
const RENEWAL_PAUSE_MS = 1000;
// How many timeouts the set-up requests of one step of prepare may take together.
const SET_UP_TIMEOUTS = 3;
// A read of listed rows comes round again after so many requests, which is twice through the most rows.
const READ_CYCLE = 2 * POOL_SIZE;

/** Ends a preparation that is taking too long. It says nothing about the request that it stopped. */
class OutOfTime extends Error {}

/** When the set-up requests under way must end, or zero when there are none. */
let setUpDeadline = 0;

/** This user's client for each side. @type {Object<string, Client>} */
const clients = {};

class Client {
  /** @param {'base' | 'head'} side @param {Settings} settings @param {number} user @param {number | string} seed */
  constructor(side, settings, user, seed) {
    this.side = side;
    this.user = user;
    this.seed = seed;
    /** @type {Book} */
    this.book = PLAN[side];
    this.session = new Session(settings, this.book);
    this.reader = new Reader(this.session);
    /** How long a set-up request may take. */
    this.timeoutMs = PLAN.timeoutMs;
    /** Why the last prepare gave fewer requests than were asked for. */
    this.problem = '';
    /** Set when a set-up request of the last prepare got no answer in time. */
    this.stalled = false;
    /** Makes every request take the same listed row, to show whether a row can be used twice. */
    this.repeatRows = false;
    this.renewals = RENEWALS;
    this.primed = Boolean(__ENV.LOADGATE_LIST_LAZILY);
    /** @type {Response | undefined} */
    this.lastResponse = undefined;
    /** @type {Map<number, Template>} */
    this.templates = new Map();
    /** @type {Map<string, number>} */
    this.offsets = new Map();
    this.memory = newMemory();
    /** The reads of listed rows that have been made, by operation and place in their cycle. @type {Request[][]} */
    this.reads = [];
    /** @type {Map<string, Memory>} */
    this.underParents = new Map();
    /** The replies of set-ups that have never given a value. @type {Map<string, Entry>} */
    this.useless = new Map();
    /** The set-ups that have given a value. @type {Set<string>} */
    this.yielded = new Set();
    /** When a new token last failed to help each recipe. @type {Map<Recipe, {status: number, at: number}>} */
    this.refusals = new Map();
    /** What the service says to a token that it no longer takes. Some say 403. */
    this.expiryStatus = 401;
    /** @type {Set<string> | undefined} */
    this.identity = undefined;
  }

  /** Called before a request is used for set-up, so that validation can repair it first. @param {string} name */
  beforeSetUp(name) {}

  /** @param {number} operation @param {number} serial @param {number} count @returns {Request[]} */
  prepare(operation, serial, count) {
    const requests = [];
    this.problem = '';
    this.stalled = false;
    try {
      const index = PLAN.operations[operation][this.side];
      if (index < 0) throw new SetUpFailure(`${this.side} does not have it`);
      this.keepLoggedIn(this.timeoutMs);
      // While other users make rows to delete, a list would show rows that are about to go.
      const deletes = PLAN.recipes[index].method === 'DELETE' || PLAN.recipes[index].function;
      if (!this.primed && !deletes) {
        // Both forget first, since one may use the other's list.
        Object.values(clients).forEach((client) => client.forgetLists());
        Object.values(clients).forEach((client) => client.prime());
      }
      this.beginSetUp();
      const stream = String(operation);
      const active = [nameOf(PLAN.recipes[index])];
      const reads = (this.reads[operation] ??= []);
      while (requests.length < count) {
        const next = serial + requests.length;
        // Making a request takes k6 half as long as sending it.
        if (reads[next % READ_CYCLE]) {
          requests.push(reads[next % READ_CYCLE]);
          continue;
        }
        const context = newContext(this, stream, next, active);
        let request = this.request(index, context);
        if (context.entries.length > 0 && this.templateOf(index).byIdOnly && context.entries.every(({ source }) => source.way === 'list' && !source.then)) {
          request = reads[next % READ_CYCLE] = this.request(index, newContext(this, stream, next % READ_CYCLE, active));
        }
        if (request.serial === undefined && !PLAN.recipes[index].login && this.templateOf(index).constant) return new Array(count).fill(request);
        requests.push(request);
      }
    } catch (error) {
      this.problem = error.message || String(error);
      if (error instanceof OutOfTime || this.stalled) Object.values(clients).forEach((client) => client.forgetUnanswered());
    } finally {
      setUpDeadline = 0;
    }
    return requests;
  }

  beginSetUp() {
    setUpDeadline = Date.now() + SET_UP_TIMEOUTS * this.timeoutMs;
    this.stalled = false;
  }

  /** Forgets the lists and set-ups that came to nothing, so that a side which recovers is asked again. */
  forgetUnanswered() {
    for (const { listings, choices, brokenSetUps } of [this.memory, ...this.underParents.values()]) {
      for (const [name, found] of listings) if (found.length === 0) listings.delete(name);
      choices.clear();
      brokenSetUps.clear();
    }
  }

  forgetLists() {
    this.reads = [];
    for (const { listings, choices } of [this.memory, ...this.underParents.values()]) {
      listings.clear();
      choices.clear();
    }
  }

  /** Lists before the test has added rows, so that reads go to seeded rows. */
  prime() {
    this.primed = true;
    this.beginSetUp();
    for (const operation of PLAN.operations) {
      if (operation.problem || operation[this.side] < 0) continue;
      try {
        this.templateOf(operation[this.side]).lists.some((source) => poolOf(this, source, []).length > 0);
      } catch (error) {
        // The operation's own turn will report it.
        if (error instanceof OutOfTime) return this.forgetUnanswered();
        if (!(error instanceof SetUpFailure)) throw error;
      }
    }
  }

  /** @param {number} index  of a recipe @returns {Template} */
  templateOf(index) {
    const recipe = PLAN.recipes[index];
    let template = this.templates.get(index);
    if (!template || template.tuning !== recipe.tuning) this.templates.set(index, (template = compileRecipe(recipe, this.session)));
    return template;
  }

  /** @param {number} index  of a recipe @param {Context} context @returns {Request} */
  request(index, context) {
    const recipe = PLAN.recipes[index];
    if (recipe.login) {
      const ways = loginWays(this.session);
      return ways[this.session.ticket?.way ?? 0](this.timeoutMs) ?? ways[0](this.timeoutMs);
    }
    const request = this.templateOf(index).make(context);
    if (!recipe.function) return request;
    if (typeof FUNCTIONS[recipe.function] !== 'function') throw new SetUpFailure(`the script exports no function called ${recipe.function}`);
    return { ...request, serial: context.serial, unique: uniqueWord(context.number) };
  }

  /** @param {number} timeoutMs */
  keepLoggedIn(timeoutMs) {
    const { session } = this;
    if (session.renewAt !== Infinity && Date.now() >= session.renewAt) session.logIn(timeoutMs);
  }

  /** @param {Request} request @param {number} timeoutMs @param {boolean} wantBody @returns {Answer} */
  send(request, timeoutMs, wantBody) {
    if (setUpDeadline === 0) return this.sendLoggedIn(request, timeoutMs, wantBody);
    if (this.stalled) throw new OutOfTime('a set-up request got no answer in time');
    if (Date.now() > setUpDeadline) throw new OutOfTime('its set-up requests took too long');
    const answer = this.sendLoggedIn(request, timeoutMs, wantBody);
    this.stalled = answer.timedOut;
    return answer;
  }

  /** @param {Request} request @param {number} timeoutMs @param {boolean} wantBody @returns {Answer} */
  sendLoggedIn(request, timeoutMs, wantBody) {
    if (!request.envelope.recipe.login) this.keepLoggedIn(timeoutMs);
    return this.renewIfRefused(request, timeoutMs, wantBody, this.sendOnce(request, timeoutMs, wantBody));
  }

  /**
   * send for a timed request that is no function or login, and whose body is not wanted. In k6 every
   * call and object costs, so a plain success is only its time in milliseconds.
   * @param {Request} request @param {number} timeoutMs @returns {number | Answer}
   */
  time(request, timeoutMs) {
    const session = this.session;
    if (session.renewAt !== Infinity) this.keepLoggedIn(timeoutMs);
    const response = session.transmit(request, timeoutMs, false);
    const status = response.status;
    if (status >= 200 && status < 300 && response.error_code === 0 && (!session.renewable || this.refusals.size === 0)) {
      const timings = response.timings;
      const blocked = timings.blocked;
      if (blocked <= DIAL_MS) return timings.duration + blocked;
    }
    const answer = this.dropCookiesIfRefused(request, timeoutMs, false, this.judge(request, response, false));
    return this.renewIfRefused(request, timeoutMs, false, answer);
  }

  /** @param {Request} request @param {number} timeoutMs @param {boolean} wantBody @param {Answer} answer @returns {Answer} */
  renewIfRefused(request, timeoutMs, wantBody, answer) {
    const { recipe } = request.envelope;
    if (!this.session.renewable || recipe.login) return answer;
    if (answer.status === 401 || answer.status === 403) return this.renewAndSend(request, timeoutMs, wantBody, answer);
    if (this.refusals.size > 0 && this.refusals.get(recipe)?.status === this.expiryStatus) this.refusals.delete(recipe);
    return answer;
  }

  /**
   * Where a login revokes older tokens, users take the token from each other, so this tries many
   * times, with pauses that grow and differ between users.
   * @param {Request} request @param {number} timeoutMs @param {boolean} wantBody @param {Answer} answer @returns {Answer}
   */
  renewAndSend(request, timeoutMs, wantBody, answer) {
    const { recipe } = request.envelope;
    const { status } = answer;
    const refusal = this.refusals.get(recipe);
    if (this.session.failure || (refusal && Date.now() - refusal.at < RENEWAL_PAUSE_MS)) return answer;
    const hopeless = refusal || status !== this.expiryStatus || this.book.refused?.includes(nameOf(recipe));
    for (let i = 0; i < (hopeless ? 1 : this.renewals); i++) {
      const start = Date.now();
      if (!this.session.logIn(timeoutMs)) break;
      answer = this.sendOnce(request, timeoutMs, wantBody);
      if (answer.status !== status) {
        this.expiryStatus = status;
        return answer;
      }
      const pauseMs = Math.min((Date.now() - start + 1) * 2 ** (i + 1), LONGEST_PAUSE_MS);
      if (!hopeless && i + 1 < this.renewals) sleep((Math.random() * pauseMs) / 1000);
    }
    this.refusals.set(recipe, { status, at: Date.now() });
    return answer;
  }

  /** @param {Request} request @param {number} timeoutMs @param {boolean} wantBody @returns {Answer} */
  sendOnce(request, timeoutMs, wantBody) {
    if (request.serial !== undefined) return this.callFunction(request, timeoutMs, wantBody);
    return this.dropCookiesIfRefused(request, timeoutMs, wantBody, this.answerTo(request, timeoutMs, wantBody));
  }

  /** @param {Request} request @param {number} timeoutMs @param {boolean} wantBody @param {Answer} answer @returns {Answer} */
  dropCookiesIfRefused(request, timeoutMs, wantBody, answer) {
    if (!CSRF_STATUSES.includes(answer.status) || !this.session.dropCookies(request)) return answer;
    const without = this.answerTo(request, timeoutMs, wantBody);
    if (without.status === answer.status) this.session.keepCookies(request);
    return without;
  }

  /** @param {Request} request @param {number} timeoutMs @param {boolean} wantBody @returns {Answer} */
  answerTo(request, timeoutMs, wantBody) {
    // Validation has already seen what the set-up requests answer.
    return this.judge(request, this.reader.transmit(request, timeoutMs, wantBody, setUpDeadline !== 0), wantBody);
  }

  /** @param {Request} request @param {Response} response @param {boolean} wantBody @returns {Answer} */
  judge(request, response, wantBody) {
    this.lastResponse = response;
    const answer = answerOf(response, wantBody);
    return answer.status >= 300 && answer.status < 400 ? judgeRedirect(answer, response, request.envelope.recipe, this.session) : answer;
  }

  /**
   * A GET of an address that a reply named, with an operation's credentials.
   * @param {number} operation @param {string} address @returns {Request | undefined} none for another host
   */
  requestFor(operation, address) {
    const path = this.session.localPath(address);
    if (!path.startsWith('/') || path.startsWith('//')) return undefined;
    const { method, path: template, accept } = PLAN.recipes[PLAN.operations[operation][this.side]];
    const envelope = { recipe: { method, path: template }, headers: accept ? { accept } : {}, ownHeaders: {}, cookies: {} };
    return { envelope, method: 'GET', url: this.session.origin + path, body: null };
  }

  /** Runs the user's function. Its time is that of the responses it returns. @param {Request} request @param {number} timeoutMs @param {boolean} wantBody @returns {Answer} */
  callFunction({ envelope, serial, unique }, timeoutMs, wantBody) {
    const name = envelope.recipe.function;
    const { headers } = this.session.dress(envelope, timeoutMs, true).params;
    // The requests of one call share their cookies.
    const jar = this.session.cookieless ? new http.CookieJar() : this.session.jar;
    const params = { headers, jar, redirects: 0, timeout: timeoutMs, responseType: 'text' };
    this.lastResponse = undefined;
    let responses;
    try {
      responses = [FUNCTIONS[name]({ baseUrl: this.session.url, headers, params, serial, unique })].flat();
    } catch (error) {
      return { status: 0, ms: 0, timedOut: false, body: `${name} threw ${error}` };
    }
    if (responses.length === 0 || !responses.every((response) => response?.timings)) {
      return { status: 0, ms: 0, timedOut: false, body: `${name} must return a response or an array of them` };
    }
    this.lastResponse = responses.find((response) => !succeeded(response.status)) ?? responses[responses.length - 1];
    const answer = { ...answerOf(this.lastResponse, wantBody), resent: false, ms: responses.reduce((sum, { timings }) => sum + timings.duration + timings.blocked, 0) };
    return answer.status >= 300 && answer.status < 400 ? judgeRedirect(answer, this.lastResponse, envelope.recipe, this.session) : answer;
  }

  /** @param {Answer} answer @returns {string} */
  describe(answer) {
    return describe(answer, this.session.secrets);
  }

  /** Strikes out the credentials, and what logins gave, which Go never learns. @param {string} text @returns {string} */
  scrub(text) {
    return scrub(text, this.session.secrets);
  }

  /** @param {Json | undefined} row @returns {boolean} */
  isOwnAccount(row) {
    const keys = [...ID_KEYS, 'userid', 'username', 'email', 'login'];
    if (!this.identity) {
      const { settings, token, ticket } = this.session;
      const loginReply = ticket?.reply;
      const claims = claimsOf(token);
      const shown = this.book.whoAmI ? poolOf(this, { way: 'list', request: this.book.whoAmI }, []).map((entry) => entry.body) : [];
      const names = [settings.basic, settings.login?.basic].map((pair) => pair?.split(':')[0]);
      const records = [settings.login?.body, loginReply, fieldOf(loginReply, 'user'), claims, ...shown].filter(isObject);
      const values = [...names, claims.sub, ...records.flatMap((record) => valuesIn(record, [...keys, 'user', 'name']))];
      this.identity = new Set(values.filter(isScalar).map((value) => toText(value).toLowerCase()));
    }
    return valuesIn(row, [...keys, 'name']).some((value) => this.identity.has(toText(value).toLowerCase()));
  }
}

/** @param {string} side @returns {Settings} */
function settingsOf(side) {
  const name = `LOADGATE_${side.toUpperCase()}`;
  if (!__ENV[name]) throw new Error(`${name} is not set`);
  return JSON.parse(__ENV[name]);
}

/**
 * Logs in once on each side, for a harness's setup() to hand to every user. Users who share a
 * token do not revoke each other's.
 * @returns {Object<string, Ticket | null>} by side
 */
export function signIn() {
  const ticketFor = (/** @type {'base' | 'head'} */ side) => {
    const session = new Session(settingsOf(side), PLAN[side]);
    return session.renewable && session.logIn(PLAN.timeoutMs) ? session.ticket : null;
  };
  return { base: ticketFor('base'), head: ticketFor('head') };
}

/**
 * Makes one user's client for a side. It sends nothing.
 * @param {'base' | 'head'} side @param {number} user @param {number} seed
 * @param {Object<string, Ticket | null>} [tickets]  from signIn; without them each user logs in
 * @returns {Client}
 */
export function connect(side, user, seed, tickets) {
  const client = new Client(side, settingsOf(side), user, seed);
  if (tickets?.[side]) client.session.start(tickets[side]);
  return (clients[side] = client);
}
