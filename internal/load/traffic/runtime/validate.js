// Validation: one user tries each operation on both sides, and searches for repairs as it goes.

/**
 * What Go's Outcome and Outcomes hold.
 * @typedef {{works?: boolean, successes?: number, status?: number, message?: string, setUp?: string, unsent?: boolean, stalls?: boolean, endless?: boolean, login?: boolean, fields?: string[]}} Outcome
 * @typedef {{base?: Outcome, head?: Outcome, untried?: string, byHead?: boolean}} Outcomes
 */

// An operation may take this many times its even share of the time that is left, since most need far less.
const SHARES = 4;
// How long one that the change is not known to reach may take to answer. It would be too slow to measure in any case.
const BROAD_PATIENCE_MS = 3000;

class Validator {
  constructor() {
    this.base = clients.base = new Probe('base', this);
    this.head = clients.head = new Probe('head', this);
    this.serial = 0;
    /** @type {Map<string, Run | undefined>} by side and recipe; undefined while it is under way */
    this.runs = new Map();
    /** @type {Set<Probe>} */
    this.styled = new Set();
    this.deadline = Date.now() + Number(__ENV.LOADGATE_TIME_MS);
    /** How many operations have yet to have their turn. */
    this.waiting = 0;
    this.favouringMs = FAVOURING_MS;
    /** The one that is having its turn. @type {Operation | undefined} */
    this.operation = undefined;
  }

  /** @returns {number} how long the present operation may wait for an answer, or search for a repair */
  shareMs() {
    const share = Math.max(SHORT_TIMEOUT_MS, (SHARES * (this.deadline - Date.now())) / (this.waiting + SHARES));
    return this.isBrief() ? Math.min(share, BROAD_PATIENCE_MS) : share;
  }

  /** A service's first requests may be slow only because they are the first. @returns {boolean} whether the present operation is not waited for long */
  isBrief() {
    return Boolean(this.operation?.broad) && this.base.lifeSigns.size === LIFE_SIGNS;
  }

  /** @param {number} count @returns {number} the first of so many unused serials, and a multiple of count */
  takeSerials(count) {
    const first = Math.ceil(this.serial / count) * count;
    this.serial = first + count;
    return first;
  }

  /** Gives each operation its turn, until a side stalls or the time is up. @param {Operation[]} operations @returns {Map<Operation, Outcomes>} */
  tryAll(operations) {
    const outcomes = new Map();
    this.waiting = operations.length;
    for (const operation of operations) {
      this.waiting--;
      this.operation = operation;
      outcomes.set(operation, this.obstacle() ?? (PLAN.recipes[operation.head].variant ? tryVariant(this, operation) : this.tryOne(operation)));
    }
    return outcomes;
  }

  /** @returns {Outcomes | undefined} why no more operations can be tried */
  obstacle() {
    const stalled = [this.base, this.head].find((probe) => probe.stalledBy);
    if (stalled) return { untried: `${stalled.side} had stopped answering after ${stalled.stalledBy}`, byHead: stalled === this.head };
    return Date.now() > this.deadline ? { untried: 'validation ran out of time' } : undefined;
  }

  /** @param {Operation} operation @returns {Outcomes} */
  tryOne({ base, head }) {
    this.examine(base, head);
    return { base: this.outcome(this.base, base), head: this.outcome(this.head, head) };
  }

  /** Finds the tunings of an endpoint's recipes, once. @param {number} onBase @param {number} onHead */
  examine(onBase, onHead) {
    /** @type {[Probe, number][]} */
    const sides = [[this.base, onBase], [this.head, onHead]];
    const pending = sides.filter(([probe, index]) => index >= 0 && !this.runs.has(`${probe.side} ${index}`));
    for (const [probe, index] of pending) this.runs.set(`${probe.side} ${index}`, undefined);
    const groups = pending.length === 2 && onBase === onHead ? [pending] : pending.map((one) => [one]);
    const searches = [];
    for (const group of groups) {
      const index = group[0][1];
      const search = new Search(this, index, group.map(([probe]) => probe));
      const alreadyTuned = index === onBase && group[0][0] === this.head;
      // Where the specs differ, head starts from base's repairs, to keep the requests alike.
      const start = search.recipe.tuning ?? searches[0]?.recipe.tuning ?? {};
      const { runs } = alreadyTuned ? search.trial(start, 0) : search.run(start, Boolean(this.runs.get(`base ${onBase}`)?.steady));
      group.forEach(([probe], i) => this.runs.set(`${probe.side} ${index}`, runs[i]));
      searches.push(search);
    }
    if (onBase >= 0 && onHead >= 0 && this.runs.get(`base ${onBase}`)?.steady) chooseAlike(PLAN.recipes[onBase], PLAN.recipes[onHead]);
    if (searches.length === 2 && !isSafe(searches[0].recipe)) this.level(searches);
  }

  /** Gives both sides the same number of writes after separate searches. @param {Search[]} searches */
  level(searches) {
    const writes = searches.map(({ trials }) => trials.reduce((sum, { runs }) => sum + runs[0].successes, 0));
    searches.forEach(({ index, probes, silent }, i) => {
      /** @type {Run} */
      const run = { successes: writes[i], steady: false };
      while (writes[i] > 0 && silent.size === 0 && !run.failure && run.successes < Math.max(...writes)) {
        probes[0].attempt(index, this.serial++, run, PLAN.timeoutMs);
      }
    });
  }

  /**
   * Tries the other ways to send a token after a refusal, where the spec describes none well.
   * @param {Search} search @param {Tuning} tuning @param {number | undefined} refusal @returns {boolean}
   */
  findTokenStyle(search, tuning, refusal) {
    if (refusal !== 401 && refusal !== 403) return false;
    const [probe] = search.probes;
    const described = probe.session.schemesOf(search.recipe).some((scheme) => scheme.kind === 'bearer');
    if (!probe.session.token || described || search.recipe.login || this.styled.has(probe)) return false;
    const setStyle = (style) => {
      for (const { book, session } of search.probes) {
        book.tokenStyle = style;
        session.version++;
      }
    };
    const original = probe.book.tokenStyle;
    // A 403 more often means that the user lacks a right, so only the style that adds headers is tried, and it must succeed.
    for (let style = refusal === 401 ? 1 : TOKEN_PREFIXES.length - 1; style < TOKEN_PREFIXES.length; style++) {
      setStyle(style);
      const { failure } = search.trial(tuning, 0).runs[0];
      if (!failure || (refusal === 401 && failure.status !== 401)) {
        search.probes.forEach((styled) => this.styled.add(styled));
        return true;
      }
    }
    setStyle(original);
    return false;
  }

  /** @param {Probe} probe @param {number} index @returns {Outcome | undefined} */
  outcome(probe, index) {
    const run = this.runs.get(`${probe.side} ${index}`);
    if (!run) return undefined;
    if (run.steady || !run.failure) return { works: run.successes > 0, successes: run.successes };
    const { status, message, body, setUp, unsent, stalls, endless } = run.failure;
    const recipe = PLAN.recipes[index];
    const login = (status === 401 || status === 403 || recipe.login) && probe.session.failure;
    if (login) return { status: login.status, message: login.message, login: true };
    const fields = blamed(sitesOf(recipe, recipe.tuning || {}), body).map((at) => at.site);
    return { successes: run.successes, status, message, setUp, unsent, stalls, endless, fields };
  }
}

export default function () {
  let result;
  try {
    const validator = new Validator();
    const { operations, creators = [], variants = [] } = PLAN;
    const all = [...operations, ...creators, ...variants];
    // Reads go first, while the data is as it was seeded. Variants go last, when there are some rows.
    const turn = (/** @type {Operation} */ { head }) => (PLAN.recipes[head].variant ? 2 : Number(!isSafe(PLAN.recipes[head])));
    const outcomes = validator.tryAll(all.filter(({ problem, proven }) => !problem && !proven).sort((a, b) => turn(a) - turn(b)));
    result = {
      operations: all.map((operation) => outcomes.get(operation) ?? {}),
      tunings: PLAN.recipes.map((recipe) => recipe.tuning ?? null),
      base: validator.base.findings(),
      head: validator.head.findings(),
      stalled: Boolean(validator.base.stalledBy || validator.head.stalledBy),
    };
  } catch (error) {
    result = { error: `${error} ${error.stack || ''}` };
  }
  console.log(`loadgate-validation ${JSON.stringify(result)}`);
}

options.scenarios = { validation: { executor: 'shared-iterations', maxDuration: '24h' } };
