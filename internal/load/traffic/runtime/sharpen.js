// Sharpening: among the requests that work, choosing those that show the most of the service's work.

// The knobs that choose among working requests, as Go's Tuning.SameRepairs has them.
const CHOICE_KNOB = /^(vary|row):/;
const MOST_VARIED = 4;
// The time for looking at rows, over all operations. Those nearest to the change come first.
const FAVOURING_MS = 5000;

/** @param {Recipe} recipe @param {Tuning} tuning @returns {Site[]} */
const variedSites = (recipe, tuning) => sitesOf(recipe, tuning).filter((at) => at.sent && at.node.varied);

/** @param {Tuning} tuning @param {(knob: string) => boolean} keep @returns {Tuning} */
const knobsOf = (tuning, keep) => Object.fromEntries(Object.entries(tuning).filter(([knob]) => keep(knob)));

/** A tuning in which nothing varies and no row is preferred, to search for repairs with. @param {Recipe} recipe @param {Tuning} tuning @returns {Tuning} */
function plainly(recipe, tuning) {
  const repairs = knobsOf(tuning, (knob) => !CHOICE_KNOB.test(knob));
  return { ...repairs, ...Object.fromEntries(variedSites(recipe, tuning).map((at) => [`vary:${at.site}`, 0])) };
}

/** Gives head the choices that were made on base. @param {Recipe} onBase @param {Recipe} onHead */
function chooseAlike(onBase, onHead) {
  if (onBase === onHead) return;
  const dropped = knobsOf(onBase.tuning ?? {}, (knob) => knob.startsWith('send:query.') && onBase.tuning[knob] === 0);
  onHead.tuning = { ...dropped, ...knobsOf(onHead.tuning ?? {}, (knob) => !CHOICE_KNOB.test(knob)), ...knobsOf(onBase.tuning ?? {}, (knob) => CHOICE_KNOB.test(knob)) };
}

/** @param {Success | undefined} success @returns {number} its rows, or -1 if it is no list */
const rowCount = (success) => findRows(parseJson(success?.reply), 0)?.length ?? -1;

/** Drops optional filters that hide rows, since a short list hides a query for each row. @param {Search} search @param {Trial} trial @returns {Trial} */
function widen(search, trial) {
  const count = (/** @type {Trial} */ { runs }) => (runs[0].steady ? rowCount(runs[0].last) : -1);
  if (count(trial) < 0) return trial;
  const optional = sitesOf(search.recipe, trial.tuning).filter((at) => at.sent && at.need === USUAL && /^query\.[^.]*$/.test(at.site));
  const without = (/** @type {Site[]} */ sites) => search.trial({ ...trial.tuning, ...Object.fromEntries(sites.map((at) => [`send:${at.site}`, 0])) }, 0);
  // A search is what its operation is for, so it stays unless it finds nothing. A variant then takes it over.
  const filters = optional.filter((at) => !at.node.search);
  const widest = filters.length > 0 ? without(filters) : trial;
  const bare = count(widest) === 0 && filters.length < optional.length ? without(optional) : widest;
  if (count(bare) > count(widest)) return bare;
  if (count(widest) <= count(trial)) return trial;
  const singles = filters.length > 1 ? filters.slice(0, 6).map((at) => without([at])) : [];
  return singles.find((single) => count(single) >= count(widest)) ?? widest;
}

/**
 * Makes a POST's values unique where the service answers a repeat with the row that it has already. Otherwise
 * all users would share one row, and the first DELETE would take it from the rest.
 * @param {Search} search @param {Trial} trial @returns {Trial}
 */
function diversify(search, trial) {
  const mayVary = (/** @type {Site} */ at) => at.sent && at.node.series && !at.node.reference && !isUnique(at.node, at.site, trial.tuning);
  for (const unique of trial.runs[0].sameRow && sitesOf(search.recipe, trial.tuning).some(mayVary) ? [1, 2] : []) {
    const varied = search.trial({ ...trial.tuning, unique }, 0);
    if (varied.runs[0].steady && !varied.runs[0].sameRow) return varied;
  }
  return trial;
}

/** Lets each varied value vary, if new ones succeed too. @param {Search} search @param {Trial} trial @returns {Trial} */
function vary(search, trial) {
  let { tuning } = trial;
  for (const { site, node } of variedSites(search.recipe, tuning).slice(0, MOST_VARIED)) {
    const varied = knobsOf(tuning, (knob) => knob !== `vary:${site}`);
    const first = search.validator.takeSerials(USUAL_EVERY);
    const answers = [1, 2].map((step) => search.ask(varied, first + step)[0]);
    // A search often finds nothing. A filter that does so would only hide the rows that the usual value finds.
    const hidesRows = !node.search && rowCount(trial.runs[0].last) > 0 && answers.every((answer) => rowCount(answer) === 0);
    if (!answers.includes(undefined) && !hidesRows) tuning = varied;
  }
  return { ...trial, tuning };
}

/** @param {Json | undefined} value @returns {number} the items of all its arrays, however deep */
function childCount(value) {
  if (typeof value !== 'object' || value === null) return 0;
  return Object.values(value).reduce((/** @type {number} */ sum, child) => sum + childCount(child), Array.isArray(value) ? value.length : 0);
}

/**
 * Has a read take the listed row with the most children, where one stands out. A query for each child
 * is lost in the noise of rows that have two.
 * @param {Search} search @param {Trial} trial @returns {Tuning}
 */
function favour(search, { tuning, runs }) {
  const { recipe, validator } = search;
  const { used, reply } = runs[0].last;
  const own = sitesOf(recipe, tuning).find((at) => at.site.startsWith('path.') && at.node.reference?.sources[used[at.site]]?.way === 'list');
  if (!own || !isSafe(recipe) || !reply.includes('[') || parseJson(reply) === undefined) return tuning;
  const began = Date.now();
  /** @type {Map<number, number>} children by the row's mark */
  const children = new Map();
  for (let serial = 0; serial < POOL_SIZE && Date.now() - began < validator.favouringMs / 2; serial++) {
    const answers = search.ask(tuning, serial);
    if (answers.includes(undefined)) break;
    const mark = markOf(answers[0].values[own.site]);
    if (children.has(mark)) break;
    children.set(mark, childCount(parseJson(answers[0].reply)));
  }
  validator.favouringMs -= Date.now() - began;
  const ranked = [...children].sort((a, b) => b[1] - a[1]);
  const standsOut = ranked.length > 1 && ranked[0][1] >= 2 * ranked[Math.floor(ranked.length / 2)][1] + 3;
  return standsOut ? { ...tuning, [`row:${own.site}`]: ranked[0][0] } : tuning;
}
