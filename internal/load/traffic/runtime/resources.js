// Resources: real ids, from listing or creating. None of these requests is timed.

/**
 * A resource that the service holds, and the exchange that showed it.
 * @typedef {object} Entry
 * @property {Json | undefined} row
 * @property {Json} [body]  the whole reply
 * @property {Texts} headers
 * @property {Object<string, Json>} sent  the request's values by site
 * @property {Scope} scope  the request's path values
 * @property {Source} source
 * @property {Json} [parent]  the row that held this one
 * @property {boolean} [tied]  set once source.then has been called
 *
 * @typedef {{node: Node, site: string, skip: number, favourite?: number}} Want  favourite is the mark of the row to prefer
 * @typedef {{entry: Entry, value: Json, mark?: number}} Choice
 * @typedef {Object<string, Json>} Scope  path values by slot
 *
 * What a client has learnt from set-up requests under some parents, or under none.
 * @typedef {object} Memory
 * @property {Map<string, Listing[]>} listings
 * @property {Map<Source, {skip: number, rows: Choice[]}>} choices
 * @property {Map<string, Entry>} kept
 * @property {Map<string, SetUpFailure>} brokenSetUps
 */

// Some parents are new on every request, so the oldest are forgotten.
const REMEMBERED_PARENTS = 200;
const SET_UP_TRIES = 4;
const ID_KEYS = ['id', 'uuid', 'pk', 'guid'];

// Sources that have worked on either side. When one of them fails, that is news: moving on to
// another would give the sides different requests.
/** @type {Set<string>} */
const provenSetUps = new Set();

/** @param {Node} node @param {string} site @param {Maker} own @param {Compiler} compiler @returns {Maker} */
function compileReference(node, site, own, compiler) {
  const { slot, sources } = node.reference;
  const first = Math.min(compiler.tuning[`source:${site}`] ?? 0, sources.length - 1);
  const want = { node, site, skip: compiler.tuning[`key:${site}`] ?? 0, favourite: compiler.tuning[`row:${site}`] };
  const inPath = site.startsWith('path.');
  if (inPath) compiler.slots.push(slot);
  if (node.kind === 'fixed') return Object.assign((context) => (context.scope[slot] = own(context)), { constant: own.constant });
  if (inPath && sources.length === 1 && sources[0].way === 'literal' && own.constant) {
    return (context) => (context.scope[slot] ??= inherited(context, want) ?? own(context));
  }
  for (let i = first; i < sources.length && sources[i]?.way === 'list'; i++) compiler.lists.push(sources[i]);
  return (context) => {
    const known = slot ? (context.scope[slot] ?? inherited(context, want)) : undefined;
    const value = known === undefined ? resolve(context, want, first, own) : (typed(known, node) ?? known);
    if (inPath) context.scope[slot] = value;
    return value;
  };
}

/** A parent's id, from a child that has already been taken. @param {Context} context @param {Want} want @returns {Json | undefined} */
function inherited(context, { node }) {
  const { names = [], keys = [], sources } = node.reference;
  for (const entry of context.entries) {
    const linked = sources.find((source) => source.link && source.request === entry.source.request);
    const nested = names.map((name) => fieldOf(entry.row, name)).find(isObject);
    const found = [
      linked && followLink(linked.link, entry),
      ...(isObject(entry.row) ? valuesIn(entry.row, names) : []),
      ...valuesIn(nested ?? entry.parent, keys),
    ].find((value) => isScalar(value) && typed(value, node) !== undefined);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** @param {Context} context @param {Want} want @param {number} first @param {Maker} own @returns {Json} */
function resolve(context, want, first, own) {
  const { slot, sources } = want.node.reference;
  let failure;
  for (let i = Math.max(first, 0); i < sources.length; i++) {
    const source = sources[i];
    context.used[want.site] = i;
    if (source.way === 'literal') return own(context);
    if (source.way === 'seen') {
      const seen = seenValues(context.client, want, source);
      if (seen.length > 0) return seen[Math.floor(context.serial / USUAL_EVERY) % seen.length];
    }
    const onThisSide = !source.request || source.request in context.client.book.recipes;
    if (source.way === 'seen' || !onThisSide || context.active.includes(source.request)) continue;
    try {
      const taken = source.way === 'list' ? takeListed(context, want, source) : takeCreated(context, want, source);
      if (!taken) continue;
      context.entries.push(taken.entry);
      if (slot) context.scope = { ...taken.entry.scope, ...context.scope };
      return want.node.kind === 'object' ? copyRow(own(context), taken) : taken.value;
    } catch (error) {
      if (!(error instanceof SetUpFailure) || provenSetUps.has(error.request)) throw error;
      failure ??= error;
    }
  }
  throw failure ?? new SetUpFailure(`no request gave a value for ${nameAt(want.site)}`);
}

/** Fills a nested resource, such as a pet's type, from the real one. @param {Json} object @param {{entry: Entry}} taken @returns {Json} */
function copyRow(object, { entry }) {
  const copy = dictionary();
  for (const name of Object.keys(object)) copy[name] = valuesIn(entry.row, [fold(name)])[0] ?? object[name];
  return copy;
}

/** @param {Json} value @param {Node} node @returns {Json | undefined} the value in the node's type, if it has one */
function typed(value, node) {
  if (node.type === 'string') return toText(value);
  if (typeof value === 'number' || (node.type !== 'integer' && node.type !== 'number')) return value;
  const digits = toText(value);
  if (!/^-?\d+$/.test(digits)) return undefined;
  return digits.length > 15 ? LONG_INTEGER + digits : Number(digits);
}

/** @param {Entry} entry @param {Want} want @returns {Json | undefined} */
function valueOf(entry, { node, skip }) {
  const keys = node.reference.keys || [];
  let found = [entry.source.link ? followLink(entry.source.link, entry) : undefined, ...valuesIn(entry.row, keys)];
  const named = idInResourceName(entry.row, node.reference.slot);
  if (named) found.unshift(named);
  if (entry.source.way !== 'list') {
    const located = idAt(headerOf(entry.headers, 'location'));
    const sent = isObject(entry.sent.body) ? valuesIn(entry.sent.body, keys) : [];
    found = keys.includes('id') ? [...found, ...located, ...sent] : [...found, ...sent, ...located];
  }
  const values = [...new Set(found.filter(isScalar).map((value) => typed(value, node)))].filter((value) => value !== undefined);
  return values[Math.min(skip, values.length - 1)];
}

/** Finds abc in {"name": "memos/abc"} for /memos/{}, as gRPC gateways name rows. @param {Json | undefined} row @param {string} [slot] @returns {string | undefined} */
function idInResourceName(row, slot = '') {
  const [collection, id] = toText(valuesIn(row, ['name'])[0] ?? '').split('/').slice(-2);
  return id && slot.replace(/:\w+$/, '').endsWith(`/${collection}/{}`) ? id : undefined;
}

/** The ids in a set-up request's path that this request has already chosen. @param {Context} context @param {string | undefined} name @returns {Scope} */
function parentsOf({ client, scope }, name) {
  const parents = {};
  if (!name) return parents;
  for (const slot of client.templateOf(client.book.recipes[name]).slots) if (scope[slot] !== undefined) parents[slot] = scope[slot];
  return parents;
}

/** @param {Client} client @param {Scope} parents @returns {Memory} */
function memoryOf(client, parents) {
  const slots = Object.keys(parents);
  if (slots.length === 0) return client.memory;
  const key = slots.sort().map((slot) => `${slot}=${toText(parents[slot])}`).join(' ');
  const { underParents } = client;
  if (!underParents.has(key)) {
    if (underParents.size >= REMEMBERED_PARENTS) underParents.delete(underParents.keys().next().value);
    underParents.set(key, newMemory());
  }
  return underParents.get(key);
}

/** @returns {Memory} */
const newMemory = () => ({ listings: new Map(), choices: new Map(), kept: new Map(), brokenSetUps: new Map() });

/** @param {Context} context @param {Want} want @param {Source} source @returns {{entry: Entry, value: Json} | undefined} */
function takeCreated(context, want, source) {
  const { client } = context;
  const stream = `${context.stream} > ${want.site} ${source.request} ${source.then}`;
  const parents = parentsOf(context, source.request);
  const memory = memoryOf(client, parents);
  let entry = memory.kept.get(stream + source.way) ?? client.useless.get(stream + source.way);
  if (!entry) {
    const inner = newContext(client, stream, context.serial, [...context.active, source.request]);
    inner.scope = parents;
    entry = source.request ? create(inner, source, memory) : invent(inner, want.node, source);
    if (source.lookup && valueOf(entry, want) === undefined) entry.row = lookUp(inner, source.lookup) ?? entry.row;
    // A reply without the value is kept too, so that useless rows are not made over and over.
    const useless = valueOf(entry, want) === undefined && !client.yielded.has(stream);
    if (useless) client.useless.set(stream + source.way, entry);
    else client.yielded.add(stream);
    if (source.way === 'create') memory.kept.set(stream + source.way, entry);
  }
  const value = valueOf(entry, want);
  if (value !== undefined) return { entry, value };
  const message = `the reply of ${source.request} does not hold ${nameAt(want.site)}`;
  if (client.yielded.has(stream)) throw new SetUpFailure(message, { request: source.request });
  throw new SetUpFailure(message);
}

/** @param {string} site @returns {string} */
const nameAt = (site) => site.replace(/^\w+\.|\|\d+/g, '');

/** Finds a new row in a list by its unique value, for services that answer a POST with no id. @param {Context} created @param {string} name @returns {Json | undefined} */
function lookUp(created, name) {
  const { client } = created;
  client.beforeSetUp(name);
  const context = { ...newContext(client, name, 0, [...created.active, name]), scope: { ...created.scope } };
  const mark = uniqueWord(created.number);
  const { body } = setUp(context, client.request(client.book.recipes[name], context));
  return rowsOf(body).find((row) => isObject(row) && Object.values(row).some((value) => typeof value === 'string' && value.includes(mark)));
}

/** @param {Context} context @param {Source} source @param {Memory} memory @returns {Entry} */
function create(context, source, { brokenSetUps }) {
  const { client } = context;
  if (brokenSetUps.has(source.request)) throw brokenSetUps.get(source.request);
  client.beforeSetUp(source.request);
  try {
    const exchange = setUp(context, client.request(client.book.recipes[source.request], context));
    provenSetUps.add(source.request);
    return { ...exchange, row: exchange.body ?? exchange.word, source };
  } catch (error) {
    if (error instanceof SetUpFailure && error.request === source.request && !provenSetUps.has(source.request)) {
      brokenSetUps.set(source.request, error);
    }
    throw error;
  }
}

/** A new name for a resource that PUT creates. @param {Context} context @param {Node} node @param {Source} source @returns {Entry} */
function invent(context, node, source) {
  if (!node.series) throw new SetUpFailure('no operation creates the resource');
  return { row: memberOf(node.series, context.number), headers: {}, sent: {}, scope: {}, source };
}

/** Calls what must come between taking a resource and using it. @param {Context} context */
function tieEntries(context) {
  const { client } = context;
  for (const entry of context.entries) {
    const name = entry.source.then;
    if (!name || entry.tied || context.active.includes(name)) continue;
    client.beforeSetUp(name);
    const inner = newContext(client, `${context.stream} > ${name}`, context.serial, [...context.active, name]);
    inner.scope = { ...context.scope };
    setUp(inner, client.request(client.book.recipes[name], inner));
    entry.tied = entry.source.way !== 'list';
  }
}

/** @param {Context} context @param {Request} request @returns {Omit<Entry, 'row' | 'source'> & {word?: string}} */
function setUp({ client, scope }, request) {
  const name = nameOf(request.envelope.recipe);
  // Head is spared it too, so that the sides get the same requests.
  if (PLAN.base.stalling?.includes(PLAN.base.recipes[name])) throw new SetUpFailure(`its set-up request ${name} stalls the service or never ends`, { request: name, stalls: true });
  let answer;
  for (let tries = 1; ; tries++) {
    answer = client.send(request, client.timeoutMs, true);
    if (tries === SET_UP_TRIES || (answer.status < 500 && answer.status !== 429)) break;
    if (answer.status === 429) sleep(0.05 * tries);
  }
  if (!succeeded(answer.status)) throw new SetUpFailure(`its set-up request ${name} ${client.describe(answer)}`, { ...answer, request: name });
  const text = firstRows(answer.body || '');
  const word = /^[\w-]{1,64}$/.exec(text.trim())?.[0];
  return { body: parseJson(text), word, headers: client.lastResponse.headers || {}, sent: request.values || {}, scope };
}
