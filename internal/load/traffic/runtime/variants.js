// Variants: other ways to ask for a read. One is tested only with a value that base takes.

// A page that takes one user longer would leave a load test few requests to judge by.
const SLOWEST_PAGE_MS = 400;

/**
 * Finds the first of a variant's values that will do. It has no outcomes when there is none.
 * @param {Validator} validator @param {Operation} operation @returns {Outcomes}
 */
function tryVariant(validator, operation) {
  /** @type {[Probe, number][]} */
  const sides = [[validator.base, operation.base], [validator.head, operation.head]];
  const recipes = sides.map(([, index]) => PLAN.recipes[index]);
  const { recipe: ordinary, parameter, demand, spare, with: others = [] } = recipes[0].variant;
  if (!PLAN.operations.some(({ base, problem }) => base === ordinary && !problem) || validator.runs.get(`base ${ordinary}`)?.steady === false) return {};

  const site = `query.${parameter}`;
  if (spare && PLAN.recipes[ordinary].tuning?.[`send:${site}`] !== 0) return {};
  const { node } = recipes[0].parameters.find((p) => p.in === 'query' && p.name === parameter);
  const picks = node.reference ? 1 : optionCount(node);
  /** @type {Tuning[]} */
  const choices = Array.from({ length: picks }, (_, pick) => ({ [`pick:${site}`]: pick }));
  // A service that refuses values from the data has taken the spec's example.
  if (spare) choices.push({ [`source:${site}`]: node.reference?.sources.length ?? 0, [`vary:${site}`]: 0 });
  for (const [pick, choice] of choices.entries()) {
    const tunings = recipes.map(({ variant }) => ({ ...knobsOf(PLAN.recipes[variant.recipe].tuning ?? {}, (knob) => ![parameter, ...others].some((name) => knob.endsWith(`:query.${name}`))), ...choice }));
    const ask = (/** @type {number} */ serial) => {
      sendTogether(sides.map(([probe, index], i) => [probe, index, tunings[i]]), serial);
      return sides.map(([probe, index], i) => probe.ask(index, tunings[i], serial));
    };
    const first = validator.takeSerials(USUAL_EVERY);
    const [onBase, onHead] = ask(first);
    if (onBase.failure?.timedOut) break;
    const tooSlow = demand === 'list' && pick + 1 < picks && onBase.last?.ms > SLOWEST_PAGE_MS;
    // A head that breaks is the regression. One that refuses the value has only changed its rules, unless that
    // is all that is left of the ordinary request's parameter.
    const breaksHead = (spare && Boolean(onHead.failure)) || onHead.failure?.status === 0 || onHead.failure?.status >= 500;
    if (tooSlow || !meets(onBase, demand) || !(breaksHead || meets(onHead, demand))) continue;
    if (validator.obstacle() || ask(first + 1)[0].successes > 0) return { base: { works: true, successes: 1 }, head: { works: !breaksHead, successes: onHead.successes } };
  }
  return {};
}

/** @param {Run} run @param {VariantOf['demand']} demand @returns {boolean} */
function meets({ last }, demand) {
  return last !== undefined && (!demand || rowCount(last) >= (demand === 'rows' ? 1 : 0));
}
