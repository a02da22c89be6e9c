// Repairs: from a failed request to the tunings worth trying next, likeliest first.

/**
 * A place in a request that holds a value.
 * @typedef {{site: string, name: string, node: Node, need: number, sent: boolean, inResource: boolean}} Site
 *
 * @typedef {object} Failure
 * @property {number} status
 * @property {string} body
 * @property {boolean} repeated  the same tuning had just succeeded
 * @property {Object<string, number>} used  the source that served each site
 */

const ENVELOPE_KEYS = /^(message|msg|errors?|details?|status|status_?code|code|type|title|description|loc|path|field|success|reason|ctx|url)$/i;
const SAYS_DUPLICATE = /already|exists|duplicate|unique|taken|in use|conflict|different/i;

/** Lists the sites that are sent, and those that could be. @param {Recipe} recipe @param {Tuning} tuning @returns {Site[]} */
function sitesOf(recipe, tuning) {
  const sites = [];
  const visit = (entry) => {
    const { site, name, node } = entry;
    if (node.kind === 'fixed') return;
    sites.push(entry);
    if (!entry.sent) return;
    const inner = { name, need: REQUIRED, sent: true, inResource: false };
    if (node.kind === 'array') (node.items || []).forEach((item, i) => visit({ ...inner, site: `${site}[${i}]`, node: item }));
    if (node.kind === 'choice') {
      const option = optionOf(node, site, tuning);
      visit({ ...inner, site: `${site}|${option}`, node: node.items[option] });
    }
    for (const field of node.fields || []) {
      const at = `${site}.${field.name}`;
      visit({ ...field, site: at, sent: isSent(field, at, tuning, node), inResource: Boolean(node.reference) });
    }
  };
  for (const p of recipe.parameters || []) visit({ ...p, site: `${p.in}.${p.name}`, sent: isSent(p, `${p.in}.${p.name}`, tuning) });
  const body = (recipe.bodies || [])[tuning.body ?? 0];
  if (body) visit({ site: 'body', name: '', node: body.node, need: REQUIRED, sent: true, inResource: false });
  return sites;
}

/** The folded words of an error, and their pairs, since "first name" means first_name. @param {string} body @returns {Set<string>} */
function wordsOf(body) {
  const texts = [];
  const collect = (value) => {
    if (typeof value === 'string') texts.push(value);
    if (typeof value !== 'object' || value === null) return;
    for (const key of Object.keys(value)) {
      const namesField = !ENVELOPE_KEYS.test(key) || (Array.isArray(value[key]) && key !== 'loc' && typeof value[key][0] === 'string');
      if (namesField && !Array.isArray(value)) texts.push(key);
      collect(value[key]);
    }
  };
  const parsed = parseJson(body);
  collect(parsed === undefined ? gist(body) : withoutEchoes(parsed));
  const words = texts.join(' ').slice(0, 8000).split(/[^\w-]+/).map(fold);
  return new Set(words.flatMap((word, i) => [word, word + (words[i + 1] ?? '')]));
}

/** @param {Site[]} sites @param {string} body @returns {Site[]} the sites that an error names */
function blamed(sites, body) {
  const words = wordsOf(body);
  return sites.filter(({ name }) => fold(name) !== '' && words.has(fold(name)));
}

/** @param {Site} at @param {Failure} failure @returns {Tuning[]} */
function otherSources({ site, node }, failure) {
  if (!(site in failure.used)) return [];
  const later = node.reference.sources.map((source, i) => ({ source, i })).filter(({ i }) => i > failure.used[site]);
  // What cannot be used twice needs a new resource each time.
  const wantsFresh = failure.repeated || failure.status === 409;
  const fresh = later.filter(({ source }) => source.way === 'fresh');
  const others = later.filter(({ source }) => source.way !== 'fresh');
  return (wantsFresh ? [...fresh, ...others] : [...others, ...fresh]).map(({ i }) => ({ [`source:${site}`]: i }));
}

/** @param {Site} at @param {Tuning} tuning @returns {Tuning[]} */
function otherValues({ site, node }, tuning) {
  if (isUnique(node, site, tuning)) return [{ [`unique:${site}`]: 0 }];
  const current = optionOf(node, site, tuning);
  const options = Array.from({ length: optionCount(node) }, (_, i) => i).filter((i) => (node.kind === 'file' ? i !== current : i > current));
  return options.map((i) => ({ [`pick:${site}`]: i }));
}

/** Every change to one site. @param {Site} at @param {Tuning} tuning @param {Failure} failure @returns {Tuning[]} */
function changesTo(at, tuning, failure) {
  const { site, node } = at;
  if (!at.sent) return `send:${site}` in tuning ? [] : [{ [`send:${site}`]: 1 }];
  const unique = node.series && !node.reference && !isUnique(node, site, tuning) ? [{ [`unique:${site}`]: 1 }] : [];
  const drop = at.need === REQUIRED ? [] : [{ [`send:${site}`]: 0 }];
  const values = node.reference && node.reference.sources[failure.used[site]]?.way !== 'literal' ? [] : otherValues(at, tuning);
  const sources = otherSources(at, failure);
  if (isDuplicate(failure)) return [...unique, ...sources, ...drop];
  // A service may refuse a URL on loopback, or one without TLS.
  if (!tuning.nowhere && node.kind === 'scalar' && toText(node.values[0]).includes(NOWHERE)) values.unshift({ nowhere: 1 });
  // A value that a repair added is worth a second candidate before it is dropped again.
  return tuning[`send:${site}`] === 1 ? [...sources, ...values, ...unique] : [...sources, ...drop, ...values, ...unique];
}

/** @param {Failure} failure @returns {boolean} */
const isDuplicate = (failure) => failure.repeated || failure.status === 409 || SAYS_DUPLICATE.test(failure.body);

/** Changes that the error itself points to. @param {Recipe} recipe @param {Tuning} tuning @param {Failure} failure @returns {Tuning[]} */
function pointedRepairs(recipe, tuning, failure) {
  const sites = sitesOf(recipe, tuning);
  const named = blamed(sites, failure.body);
  const innermost = named.filter((at) => !named.some((other) => other !== at && other.site.startsWith(at.site) && /^[.[|]/.test(other.site.slice(at.site.length))));
  const changes = innermost.map((at) => changesTo(at, tuning, failure)).filter((list) => list.length > 0);
  changes.push(...guessRepairs(recipe, tuning, sites, failure.body));
  return [Object.assign({}, ...changes.map((list) => list[0])), ...inTurn(changes)];
}

/** Changes to try when the error names nothing. @param {Recipe} recipe @param {Tuning} tuning @param {Failure} failure @returns {Tuning[]} */
function blindRepairs(recipe, tuning, failure) {
  const sites = sitesOf(recipe, tuning);
  const sent = sites.filter((at) => at.sent);
  const when = (condition, ...changes) => (condition ? changes : []);
  const sources = inTurn(sent.map((at) => otherSources(at, failure)));
  const keys = sent.filter((at) => at.site in failure.used && at.node.reference.keys?.length > 5).flatMap((at) => [1, 2].map((skip) => ({ [`key:${at.site}`]: skip })));
  const mediaTypes = (recipe.bodies || []).map((_, body) => ({ body })).slice(1);
  const varies = sent.some((at) => at.node.series && !at.node.reference && !isUnique(at.node, at.site, tuning));
  const unique = when(varies && !isSafe(recipe), { unique: 1 }, { unique: 2 });
  const fewer = when(sent.some((at) => at.need !== REQUIRED), { need: REQUIRED });
  const single = inTurn(sent.map((at) => changesTo(at, tuning, failure)));
  if (failure.status === 415) return recipe.bodies?.length ? mediaTypes : [{ emptyBody: 1 }];
  if (isDuplicate(failure)) return [...sources.slice(0, 1), ...unique, ...sources, ...single, ...fewer];

  const resourceIds = sites.filter((at) => at.inResource && at.name === 'id' && !at.sent);
  const unsent = (need) => sites.some((at) => !at.sent && at.need === need);
  const reshaped = [
    ...when(resourceIds.length > 0, Object.fromEntries(resourceIds.map((at) => [`send:${at.site}`, 1]))),
    ...sent.filter((at) => at.node.kind === 'choice').flatMap((at) => otherValues(at, tuning)),
    ...fewer,
    ...when(unsent(OPTIONAL), { need: OPTIONAL }),
    ...when(sent.some((at) => at.node.kind === 'scalar' && optionCount(at.node) > 1), { shift: 1 }, { shift: 2 }),
  ];
  const aboutIds = failure.status === 404 || failure.status === 403 || failure.status === 410;
  return [
    ...(aboutIds ? [...sources, ...keys, ...reshaped] : [...reshaped, ...sources, ...keys]),
    ...when(recipe.bare && failure.status === 404, { slash: 1 }),
    ...unique,
    ...mediaTypes,
    ...single,
    ...sites.filter((at) => !at.sent && at.need === OPTIONAL).flatMap((at) => changesTo(at, tuning, failure)),
    ...when(unsent(READ_ONLY) && !recipe.ownAccount, { need: READ_ONLY }),
  ];
}

/** Every list's first, then every list's second. @template T @param {T[][]} lists @returns {T[]} */
function inTurn(lists) {
  const longest = Math.max(0, ...lists.map((list) => list.length));
  return Array.from({ length: longest }, (_, i) => lists.filter((list) => i < list.length).map((list) => list[i])).flat();
}
