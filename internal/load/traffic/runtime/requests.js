// Requests: a recipe and its tuning become a template, and the template makes requests.

/**
 * All of a request but its URL and body. Requests share one where they can, and with it the
 * parameters for k6 that are made from it.
 * @typedef {{recipe: Recipe, headers: Texts, ownHeaders: Texts, cookies: Texts, dressed?: Dressed}} Envelope
 * @typedef {{envelope: Envelope, method: string, url: string, body: string | ArrayBuffer | null, serial?: number, unique?: string, values?: Object<string, Json>}} Request
 * @typedef {{tuning: Tuning | undefined, lists: Source[], slots: string[], make: (context: Context) => Request, constant: boolean, byIdOnly: boolean}} Template
 */

/** For a service that wants JSON with every write, even one whose spec has no body. @type {Body} */
const EMPTY_BODY = { mediaType: 'application/json', encoding: 'json', node: { kind: 'object', fields: [] } };

/** @param {Recipe} recipe @param {Tuning} tuning @returns {Body | undefined} */
function bodyOf(recipe, tuning) {
  const bodies = tuning.emptyBody ? [EMPTY_BODY] : recipe.bodies || [];
  const body = bodies[Math.min(tuning.body ?? 0, bodies.length - 1)];
  if (!body || body.node.kind !== 'object') return body;
  const added = addedFields(recipe, tuning, 'body');
  const kept = (body.node.fields || []).filter((field) => !added.some(({ name }) => name === field.name));
  return { ...body, node: { ...body.node, fields: [...kept, ...added] } };
}

/** @param {Recipe} recipe @param {Tuning} tuning @returns {Parameter[]} */
function parametersOf(recipe, tuning) {
  const added = addedFields(recipe, tuning, 'query').map((field) => ({ ...field, in: 'query', style: 'form', explode: true }));
  return [...(recipe.parameters || []), ...added];
}

/** @param {Recipe} recipe @param {Session} session @returns {Template} */
function compileRecipe(recipe, session) {
  const tuning = recipe.tuning || {};
  const listener = tuning.nowhere ? undefined : session.settings.listener;
  const compiler = { tuning, variables: session.settings.variables || {}, listener, lists: [], slots: [] };
  const parameters = parametersOf(recipe, tuning)
    .filter((p) => isSent(p, `${p.in}.${p.name}`, tuning) && (p.node.kind === 'fixed' || !session.supplies(recipe, p)))
    .map((p) => ({ ...p, site: `${p.in}.${p.name}`, make: compile(p.node, `${p.in}.${p.name}`, compiler) }));
  const within = (...places) => parameters.filter((p) => places.includes(p.in));
  // The user's own ids come first, since the others must fit them. Then comes the deepest, because
  // the resource that it names knows its parents.
  const rank = (p) => (p.node.kind === 'fixed' ? recipe.path.length : recipe.path.indexOf(`{${p.name}}`));
  const inPath = within('path').sort((a, b) => rank(b) - rank(a));
  const inQuery = within('query');
  const pieces = splitPath(recipe.path, tuning);
  const body = bodyOf(recipe, tuning);
  const makeBody = body ? compile(body.node, 'body', compiler) : constant(null);
  const sameBytes = body && makeBody.constant ? encodeBody(body, makeBody(null)) : null;
  const makeEnvelope = compileEnvelope(recipe, body, within('header', 'cookie'));

  const make = (context) => {
    const values = {};
    for (const p of inPath) values[p.site] = p.make(context);
    if (inPath.length > 0) tieEntries(context);
    let url = session.url;
    for (let i = 0; i < pieces.length; i++) {
      const p = i % 2 === 1 && inPath.find((candidate) => candidate.name === pieces[i]);
      url += p ? encodePath(p.name, values[p.site], p) : i % 2 === 1 ? '1' : pieces[i];
    }
    const query = inQuery.flatMap((p) => encodeQuery(p.name, (values[p.site] = p.make(context)), p));
    if (query.length > 0) url += (url.includes('?') ? '&' : '?') + query.join('&');
    values.body = makeBody(context);
    const bytes = body && !makeBody.constant ? encodeBody(body, values.body) : sameBytes;
    return { envelope: makeEnvelope(context), method: recipe.method, url, body: bytes, values };
  };
  const isConstant = makeBody.constant && parameters.every((p) => p.make.constant);
  const isId = (/** @type {typeof parameters[number]} */ p) => p.in === 'path' && p.node.reference && !p.node.varied;
  const byIdOnly = isSafe(recipe) && !recipe.function && Boolean(makeBody.constant) && parameters.every((p) => p.make.constant || isId(p));
  return { tuning: recipe.tuning, byIdOnly, lists: compiler.lists, slots: compiler.slots, make, constant: Boolean(isConstant) };
}

/**
 * Splits a path into text and parameter names, in turn. It always starts with a slash, so nothing
 * in it can change the URL's host.
 * @param {string} path @param {Tuning} tuning @returns {string[]}
 */
function splitPath(path, tuning) {
  let whole = `/${path.split('#')[0].replace(/^\/+/, '')}`;
  if (tuning.slash) whole = whole.endsWith('/') ? whole.slice(0, -1) : `${whole}/`;
  return whole.split(/\{([^{}/]*)\}/).map((piece, i) => (i % 2 === 1 ? piece : encodeURI(piece).replace(/%25([0-9A-F]{2})/gi, '%$1')));
}

/**
 * @param {Recipe} recipe @param {Body | undefined} body @param {(Parameter & {make: Maker})[]} parameters
 * @returns {(context: Context) => Envelope}
 */
function compileEnvelope(recipe, body, parameters) {
  const make = (context) => {
    const envelope = { recipe, headers: dictionary(), ownHeaders: dictionary(), cookies: dictionary() };
    if (recipe.accept) envelope.headers.accept = escapeHeader(recipe.accept);
    if (body) envelope.headers['content-type'] = contentTypeOf(body);
    for (const p of parameters) {
      const name = p.name.replace(/[^\w!#$%&'*+.^`|~-]/g, '-');
      if (p.in === 'cookie') envelope.cookies[name] = encodeHeader(p.make(context), { style: p.style }, escapeCookie);
      else envelope[p.node.kind === 'fixed' ? 'ownHeaders' : 'headers'][name.toLowerCase()] = encodeHeader(p.make(context), p, escapeHeader);
    }
    return envelope;
  };
  return folded(make, parameters.map((p) => p.make));
}
