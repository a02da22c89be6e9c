// Probes: validation's client for a side. It notes what its requests create, and which one stalls the side.

const SHORT_TIMEOUT_MS = 1000;
// How long a side gets to show life, beyond a request's own time.
const GRACE_MS = 2000;
const LIFE_SIGNS = 3;
// The id of such a row may be a credential, which the plan must not hold.
const SECRET_WORD = /(token|session|secret|^(api|access|secret|private|ssh|pass)?key)s?$/;

/** A request, or why it could not be made. @typedef {{context: Context, request?: Request, failure?: SetUpFailure}} Made */

class Probe extends Client {
  /** @param {'base' | 'head'} side @param {Validator} validator */
  constructor(side, validator) {
    super(side, settingsOf(side), 0, `validation ${PLAN.repairs} ${__ENV.LOADGATE_SEED}`);
    this.validator = validator;
    this.renewals = 1;
    /** @type {string[]} */
    this.created = [];
    /** The latest reads that worked, which show whether the side still does. @type {Map<Recipe, Request>} */
    this.lifeSigns = new Map();
    /** The request after which the side stopped answering. Nothing more is sent to it. */
    this.stalledBy = '';
    this.book.stalling ??= [];
    /** The next attempt's request, where it was made ahead. @type {Made | undefined} */
    this.ahead = undefined;
  }

  /** @returns {{tokenStyle: number, created: string[], stalling: number[]}} what Go's sideFindings holds */
  findings() {
    return { tokenStyle: this.book.tokenStyle, created: this.created, stalling: this.book.stalling };
  }

  /** @param {Request} request @param {number} timeoutMs @param {boolean} wantBody @returns {Answer} */
  send(request, timeoutMs, wantBody) {
    const { recipe } = request.envelope;
    const stalls = this.book.stalling.some((index) => PLAN.recipes[index] === recipe);
    if (stalls || this.stalledBy) return { status: 0, ms: 0, timedOut: true, stalls };
    const began = Date.now();
    const early = this.session.early?.request === request;
    const answer = super.send(request, timeoutMs, wantBody);
    if (succeeded(answer.status)) this.noteSuccess(request, answer);
    const stalled = answer.status === 0 && this.isStalled(answer, Date.now() - began + (early && answer.timedOut ? timeoutMs : 0));
    if (stalled || answer.endless) this.book.stalling.push(PLAN.recipes.indexOf(recipe));
    if (!stalled) return answer;
    this.stalledBy = nameOf(recipe);
    return { ...answer, timedOut: true, stalls: true };
  }

  /** @param {Request} request @param {Answer} answer */
  noteSuccess(request, answer) {
    const { recipe } = request.envelope;
    if (isSafe(recipe) && answer.ms < SHORT_TIMEOUT_MS / 2) {
      this.lifeSigns.set(recipe, request);
      if (this.lifeSigns.size > LIFE_SIGNS) this.lifeSigns.delete(this.lifeSigns.keys().next().value);
    }
    // The rows that validation adds are not seeded ones.
    const isCreation = recipe.method === 'POST' && !recipe.login && !hasWord(recipe.path, [SECRET_WORD, AUTH_WORD]);
    const key = isCreation && rowKey(recipe.path, parseJson(answer.body));
    if (key) this.created.push(key);
  }

  /**
   * Tells a request that gets no answer from one that keeps the side from answering any other. A head
   * that alone has died is not stalled: that is the regression, which a restart would hide.
   * @param {Answer} answer @param {number} waitedMs @returns {boolean}
   */
  isStalled(answer, waitedMs) {
    if (!answer.timedOut && this.side === 'head' && !this.validator.base.stalledBy) return false;
    const timeoutMs = Math.max(0, PLAN.timeoutMs - waitedMs) + GRACE_MS;
    const fails = (/** @type {Answer} */ sign) => sign.timedOut || (sign.status === 0 && !answer.timedOut);
    // Any status shows life, so a path that no service has will do.
    const recipe = { method: 'GET', path: '/loadgate-alive' };
    const anyPath = { envelope: { recipe, headers: {}, ownHeaders: {}, cookies: {} }, method: 'GET', url: this.session.url + recipe.path, body: null };
    const anyAnswer = () => answerOf(this.session.transmit(anyPath, timeoutMs, false), false);
    const signs = [...this.lifeSigns.values()].map((request) => () => super.send(request, timeoutMs, false));
    return answer.timedOut ? [...signs, anyAnswer].some((sign) => fails(sign())) : fails(anyAnswer());
  }

  /** @param {Answer} answer @returns {string} */
  describe(answer) {
    return answer.stalls ? `got no answer, and ${this.side} then stopped answering other requests too` : super.describe(answer);
  }

  /** @param {string} name */
  beforeSetUp(name) {
    if (PLAN.repairs > 0) return;
    const { timeoutMs, repeatRows } = this;
    this.validator.examine(PLAN.base.recipes[name] ?? -1, PLAN.head.recipes[name] ?? -1);
    Object.assign(this, { timeoutMs, repeatRows });
  }

  /** Sends one request with a tuning, which the recipe keeps. @param {number} index @param {Tuning} tuning @param {number} serial @returns {Run} */
  ask(index, tuning, serial) {
    const run = { successes: 0, steady: false };
    PLAN.recipes[index].tuning = tuning;
    this.attempt(index, serial, run, PLAN.timeoutMs);
    return run;
  }

  /** Makes a request, with any set-up that it needs. @param {number} index @param {number} serial @param {number} patienceMs @returns {Made} */
  make(index, serial, patienceMs) {
    const recipe = PLAN.recipes[index];
    this.timeoutMs = Math.ceil(Math.min(patienceMs, this.validator.shareMs()));
    this.repeatRows = !isSafe(recipe);
    const context = newContext(this, `recipe ${index}`, serial, [nameOf(recipe)]);
    try {
      this.keepLoggedIn(this.timeoutMs);
      return { context, request: this.request(index, context) };
    } catch (failure) {
      if (!(failure instanceof SetUpFailure)) throw failure;
      return { context, failure };
    }
  }

  /** @param {Made} made @returns {Parameters<typeof http.request> | undefined} the call that would send it, unless it cannot go in a batch */
  callFor({ request }) {
    const recipe = request?.envelope.recipe;
    if (!recipe || recipe.function || recipe.login || this.stalledBy || this.book.stalling.includes(PLAN.recipes.indexOf(recipe))) return undefined;
    return this.session.transmit(request, this.timeoutMs, this.reader.canRead(request) === true, (...call) => call);
  }

  /** Sends one request and adds its outcome to run. @param {number} index @param {number} serial @param {Run} run @param {number} patienceMs @returns {Answer} */
  attempt(index, serial, run, patienceMs) {
    const { context, request, failure } = this.ahead ?? this.make(index, serial, patienceMs);
    this.ahead = undefined;
    /** @type {Answer} */
    let answer;
    let details;
    try {
      if (failure) throw failure;
      answer = this.send(request, this.timeoutMs, true);
      run.slashed = answer.status >= 300 && answer.status < 400 && differsBySlash(request.url, this.lastResponse.headers.Location);
      // A repair that the router only sends back to the path that failed has reached no handler.
      if (run.slashed && PLAN.recipes[index].tuning?.slash) answer = { ...answer, status: 404, body: 'a redirect to the same path with or without its last slash' };
      details = { message: `it ${this.describe(answer)}`, body: answer.body || '' };
      if (succeeded(answer.status)) {
        const row = request.method === 'POST' ? rowKey(request.envelope.recipe.path, parseJson(answer.body)) : undefined;
        run.sameRow = row !== undefined && row === run.last?.row;
        run.last = { reply: firstRows(answer.body || ''), row, ms: answer.ms, values: request.values || {}, used: context.used };
      }
    } catch (error) {
      if (!(error instanceof SetUpFailure)) throw error;
      answer = { status: error.status, ms: 0, timedOut: Boolean(error.timedOut), stalls: error.stalls };
      details = { message: error.message, body: '', setUp: error.request, unsent: true };
    }
    if (succeeded(answer.status)) run.successes++;
    else run.failure = { ...answer, ...details, repeated: run.successes > 0, used: context.used };
    return answer;
  }
}

/** Sends each probe's next attempt ahead, all at once. @param {[Probe, number, Tuning][]} attempts  with each recipe's index @param {number} serial */
function sendTogether(attempts, serial) {
  const made = attempts.map(([probe, index, tuning]) => {
    PLAN.recipes[index].tuning = tuning;
    return probe.make(index, serial, PLAN.timeoutMs);
  });
  const calls = attempts.map(([probe], i) => probe.callFor(made[i]));
  const responses = calls.includes(undefined) ? [] : http.batch(calls);
  attempts.forEach(([probe], i) => {
    probe.ahead = made[i];
    probe.session.early = responses[i] && { request: made[i].request, response: responses[i] };
  });
}

/** @param {string} url @param {string | undefined} location @returns {boolean} */
function differsBySlash(url, location = '') {
  const [from, to] = [url, location].map((address) => address.split('?')[0].replace(/^\w+:\/\/[^/]*/, ''));
  return from === `${to}/` || to === `${from}/`;
}
