// Validation: one user tries each operation on both sides, and searches for repairs as it goes.

class Validator {
  constructor() {
    this.base = clients.base = new Probe('base', this);
    this.head = clients.head = new Probe('head', this);
    this.serial = 0;
    /** @type {Map<string, Run | undefined>} by side and recipe; undefined while it is under way */
    this.runs = new Map();
    /** @type {Set<Probe>} */
    this.styled = new Set();
  }

  /** Finds the tunings of an endpoint's recipes, once. @param {number} onBase @param {number} onHead */
  examine(onBase, onHead) {
    const pending = [[this.base, onBase], [this.head, onHead]].filter(([probe, index]) => index >= 0 && !this.runs.has(`${probe.side} ${index}`));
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
    if (searches.length === 2 && !isSafe(searches[0].recipe)) this.level(searches);
  }

  /** Gives both sides the same number of writes after separate searches. @param {Search[]} searches */
  level(searches) {
    const writes = searches.map(({ trials }) => trials.reduce((sum, { runs }) => sum + runs[0].successes, 0));
    searches.forEach(({ index, probes, silent }, i) => {
      const run = { successes: writes[i], steady: false };
      while (writes[i] > 0 && silent.size === 0 && !run.failure && run.successes < Math.max(...writes)) {
        probes[0].attempt(index, this.serial++, run, PLAN.timeoutMs);
      }
    });
  }

  /** Tries the other ways to send a token, where the spec describes none well. @param {Search} search @param {Tuning} tuning @returns {boolean} */
  findTokenStyle(search, tuning) {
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
    for (let style = 1; style < TOKEN_PREFIXES.length; style++) {
      setStyle(style);
      if (search.trial(tuning, 0).runs[0].failure?.status !== 401) {
        search.probes.forEach((styled) => this.styled.add(styled));
        return true;
      }
    }
    setStyle(original);
    return false;
  }

  /** What Go's Outcome holds. @param {Probe} probe @param {number} index @returns {object | null} */
  outcome(probe, index) {
    const run = this.runs.get(`${probe.side} ${index}`);
    if (!run) return null;
    if (run.steady || !run.failure) return { works: run.successes > 0, successes: run.successes };
    const { status, message, body, setUp, unsent } = run.failure;
    const recipe = PLAN.recipes[index];
    const login = (status === 401 || status === 403 || recipe.login) && probe.session.failure;
    if (login) return { status: login.status, message: login.message, login: true };
    const fields = blamed(sitesOf(recipe, recipe.tuning || {}), body).map((at) => at.site);
    return { successes: run.successes, status, message, setUp, unsent, fields };
  }
}

export default function () {
  let result;
  try {
    const validator = new Validator();
    const all = [...PLAN.operations, ...(PLAN.creators || [])];
    const open = all.filter((operation) => !operation.problem && !operation.proven);
    // Reads go first, while the data is as it was seeded.
    const reads = (operation) => isSafe(PLAN.recipes[operation.head]);
    for (const operation of [...open.filter(reads), ...open.filter((one) => !reads(one))]) validator.examine(operation.base, operation.head);
    result = {
      operations: all.map((operation) => ({
        base: open.includes(operation) ? validator.outcome(validator.base, operation.base) : null,
        head: open.includes(operation) ? validator.outcome(validator.head, operation.head) : null,
      })),
      tunings: PLAN.recipes.map((recipe) => recipe.tuning ?? null),
      createdOnBase: validator.base.created,
      createdOnHead: validator.head.created,
      tokenStyles: [PLAN.base.tokenStyle, PLAN.head.tokenStyle],
    };
  } catch (error) {
    result = { error: `${error} ${error.stack || ''}` };
  }
  console.log(`loadgate-validation ${JSON.stringify(result)}`);
}

options.scenarios = { validation: { executor: 'shared-iterations', maxDuration: '1h' } };
