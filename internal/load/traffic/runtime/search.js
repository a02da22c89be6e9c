// The search: trying one recipe's tunings until one can be repeated.

/**
 * How one tuning fared on one side.
 * @typedef {object} Run
 * @property {number} successes
 * @property {boolean} steady  it can be repeated, if not every time
 * @property {Failure & {message: string, setUp?: string, timedOut?: boolean, unsent?: boolean, stalls?: boolean, endless?: boolean}} [failure]
 * @property {Success} [last]  the latest success
 * @property {boolean} [sameRow]  its last two POSTs answered with one row
 * @property {boolean} [slashed]  it was redirected to the same path with or without a last slash
 *
 * @typedef {{reply: string, row?: string, ms: number, values: Object<string, Json>, used: Object<string, number>}} Success
 * @typedef {{tuning: Tuning, runs: Run[]}} Trial  one run for each client
 */

const SEARCH = { fewest: 8, most: 60, ms: 4000 };
// An operation that the change is not known to reach gets a shorter search, since there may be hundreds.
const BRIEF_SEARCH = { fewest: 3, most: 20, ms: 500 };
const FLAKY_TRIES = 4;
const LAST_CHANCES = { fewest: 3, most: 12 };

/** @param {number} status @returns {boolean} whether the same request might succeed next time */
const mayPass = (status) => status >= 500 || status === 429 || status === 408;

/** How far a request got. @param {Run} run @returns {number} */
function progress({ successes, failure }) {
  if (successes > 0) return 10 + successes;
  if (failure.unsent) return 0;
  return { 0: 1, 401: 2, 405: 2, 404: 3, 415: 3, 403: 4, 409: 6 }[failure.status] ?? 5;
}

/** The search for one recipe's tuning. Its clients get the same requests, so their data stays alike. */
class Search {
  /** @param {Validator} validator @param {number} index @param {Probe[]} probes  the first is the one to satisfy */
  constructor(validator, index, probes) {
    this.validator = validator;
    this.index = index;
    this.probes = probes;
    this.recipe = PLAN.recipes[index];
    /** @type {Trial[]} */
    this.trials = [];
    /** @type {Map<Probe, Run>} the sides that gave no answer, which are not asked again */
    this.silent = new Map();
    this.sent = 0;
    this.began = Date.now();
  }

  /** @returns {typeof SEARCH} */
  limits() {
    return this.validator.isBrief() ? BRIEF_SEARCH : SEARCH;
  }

  /** @param {Tuning} known @param {boolean} baseWorks  when this searches for head alone @returns {Trial} */
  run(known, baseWorks) {
    const start = plainly(this.recipe, known);
    let first = this.trial(start, FLAKY_TRIES);
    if (first.runs[0].slashed && !start.slash) first = this.trial({ ...start, slash: 1 }, FLAKY_TRIES);
    if (this.validator.findTokenStyle(this, start, first.runs[0].failure?.status)) first = this.trial(start, FLAKY_TRIES);
    // A valid request that breaks head is the regression, and a repair would step around it.
    const broken = baseWorks && first.runs[0].successes === 0 && first.runs[0].failure.status >= 500;
    const working = first.runs[0].steady || broken ? first : (this.climb(first) ?? this.lastChance());
    const found = working.runs[0].steady ? diversify(this, working) : working;
    // Head alone chooses nothing, since it must ask for what base does.
    const widest = found.runs[0].steady && !baseWorks && isSafe(this.recipe) ? widen(this, found) : found;
    const best = widest.runs[0].steady && !baseWorks ? { ...widest, tuning: favour(this, vary(this, widest)) } : widest;
    this.recipe.tuning = best.runs.some((run) => run.steady) ? best.tuning : known;
    return best;
  }

  /**
   * Sends a tuning until it has been repeated, or has failed.
   * @param {Tuning} tuning @param {number} retries  after a failure that may pass @param {number} [least]  tries, whatever happens
   * @returns {Trial}
   */
  trial(tuning, retries, least = 1) {
    const wanted = isSafe(this.recipe) || this.recipe.login ? 2 : 3;
    const runs = this.probes.map((probe) => this.silent.get(probe) ?? { successes: 0, steady: false });
    const isOpen = (run, sent) => !run.steady && (!run.failure || (mayPass(run.failure.status) && sent <= retries) || sent < least);
    for (let sent = 0; runs.some((run, i) => !this.silent.has(this.probes[i]) && isOpen(run, sent)) && !runs[0].steady; sent++) {
      const serial = this.validator.serial++;
      let patienceMs = PLAN.timeoutMs;
      this.sendAtOnce(tuning, serial);
      this.probes.forEach((probe, i) => {
        if (this.silent.has(probe)) return;
        const run = runs[i];
        this.recipe.tuning = tuning;
        const answer = probe.attempt(this.index, serial, run, patienceMs);
        // Two successes and a failure could be a supply running out; a success after a failure cannot.
        if (succeeded(answer.status)) run.steady ||= run.successes >= (run.failure ? 2 : wanted);
        // Once base has succeeded, head is measured whatever it does, so it is not waited for.
        if (succeeded(answer.status)) patienceMs = Math.max(SHORT_TIMEOUT_MS, 10 * answer.ms);
        if (answer.endless) patienceMs = SHORT_TIMEOUT_MS;
        if (answer.timedOut || (answer.status === 0 && !run.failure.unsent && sent >= retries)) this.silent.set(probe, run);
      });
    }
    this.trials.push({ tuning, runs });
    return { tuning, runs };
  }

  /**
   * Has both sides work on their next attempt at the same time. Where a wait may be long, the first goes
   * to one after the other, so that a head which hangs is not waited for.
   * @param {Tuning} tuning @param {number} serial
   */
  sendAtOnce(tuning, serial) {
    const answeredBefore = this.sent++ > 0;
    if (this.probes.length < 2 || this.silent.size > 0 || !(answeredBefore || this.validator.isBrief())) return;
    sendTogether(this.probes.map((probe) => [probe, this.index, tuning]), serial);
  }

  /** Sends one request to each side that answers. @param {Tuning} tuning @param {number} serial @returns {(Success | undefined)[]} */
  ask(tuning, serial) {
    this.sendAtOnce(tuning, serial);
    return this.probes.map((probe) => (this.silent.has(probe) ? undefined : probe.ask(this.index, tuning, serial).last));
  }

  /** Tries repairs, following those that change the error. @param {Trial} first @returns {Trial | undefined} */
  climb(first) {
    if (this.validator.operation?.searched) return undefined;
    const { fewest, most, ms } = this.limits();
    const deadline = Date.now() + Math.min(ms, this.validator.shareMs());
    const keyOf = (tuning) => JSON.stringify(Object.entries(tuning).sort());
    const tried = new Set([keyOf(first.tuning)]);
    const errors = new Set();
    let queue = [];
    const branch = (trial, parent) => {
      const { failure } = trial.runs[0];
      const error = `${trial.runs[0].successes} ${failure.message.replace(/\d{4,}|[a-z]{12,}/g, '')}`;
      if (errors.has(error) || [401, 405, MISDIRECTED, 429, 501].includes(failure.status) || this.silent.has(this.probes[0])) return;
      errors.add(error);
      const from = (changes) => changes.map((change) => ({ parent: trial, tuning: { ...trial.tuning, ...change } }));
      const pointed = from(pointedRepairs(this.recipe, trial.tuning, failure));
      const blind = from(blindRepairs(this.recipe, trial.tuning, failure));
      const gain = parent ? progress(trial.runs[0]) - progress(parent.runs[0]) : 1;
      if (gain > 0) queue = [...pointed, ...blind, ...queue];
      else if (gain === 0) queue = [...pointed.slice(0, 4), ...queue, ...pointed.slice(4), ...blind];
      else queue = [...queue, ...pointed];
    };
    branch(first);
    while (queue.length > 0 && tried.size < most && Date.now() < (tried.size < fewest ? this.validator.deadline : deadline)) {
      const { parent, tuning } = queue.shift();
      if (tried.has(keyOf(tuning)) || this.silent.has(this.probes[0])) continue;
      tried.add(keyOf(tuning));
      const trial = this.trial(tuning, 0);
      if (trial.runs[0].steady) return trial;
      branch(trial, parent);
    }
    return undefined;
  }

  /** Tells a flaky operation from one that cannot succeed, or only once. @returns {Trial} */
  lastChance() {
    const best = this.trials.reduce((a, b) => (progress(b.runs[0]) > progress(a.runs[0]) ? b : a));
    const { successes, failure } = best.runs[0];
    const mayBeFlaky = failure && mayPass(failure.status) && this.sent < BRIEF_SEARCH.most && !this.validator.operation?.searched;
    // One that has never succeeded gets only as many as fit in the time of a search.
    const affordable = Math.floor((this.limits().ms * this.sent) / (Date.now() - this.began + 1));
    const chances = successes > 0 ? LAST_CHANCES.most : Math.min(LAST_CHANCES.most, Math.max(LAST_CHANCES.fewest, affordable));
    if (!this.silent.has(this.probes[0]) && (successes > 0 || mayBeFlaky)) {
      const again = this.trial(best.tuning, 0, chances);
      again.runs[0].steady ||= again.runs[0].successes > 0;
      if (again.runs[0].steady) return again;
    }
    return this.trials.find((trial) => trial.runs.some((run) => run.steady)) ?? best;
  }
}
