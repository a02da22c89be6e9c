// Replies: finding rows, ids and tokens in what a service answers.

const ROW_HOLDERS = ['data', 'items', 'results', 'content', 'rows', 'records', 'list', 'embedded', 'value', 'edges', 'result'];
const WRAPPERS = ['data', 'result', 'item', 'node', 'attributes', 'value'];
const QUOTE_LENGTH = 300;
const LONG_REPLY = 128 << 10;
const KEPT_ROWS = 200;

/** @param {string | null | undefined} text @returns {Json | undefined} */
function parseJson(text) {
  if (!text) return undefined;
  const keepLong = (token) => (token[0] === '"' || !/^-?\d{16,}$/.test(token) ? token : `"${LONG_INTEGER}${token}"`);
  try {
    // A page fails here at once, and so is not searched.
    const value = JSON.parse(text);
    return /\d{16}/.test(text) ? JSON.parse(text.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, keepLong)) : value;
  } catch {
    return undefined;
  }
}

/**
 * Cuts a long list's text down to its first rows, as valid JSON. Parsed whole, an unpaged list of a
 * filled database would fill k6's memory.
 * @param {string} text @returns {string}
 */
function firstRows(text) {
  if (text.length <= LONG_REPLY || !/^\s*[[{]/.test(text.slice(0, 100))) return text;
  /** @type {string[]} */
  const closers = [];
  for (let i = 0, rows = 0, quoted = false; i < text.length && i < 8 * LONG_REPLY; i++) {
    const character = text[i];
    if (quoted && character === '\\') i++;
    else if (character === '"') quoted = !quoted;
    else if (quoted) continue;
    else if (character === '[' || character === '{') closers.unshift(character === '[' ? ']' : '}');
    else if (character === ']' || character === '}') closers.shift();
    else if (character === ',' && closers.lastIndexOf(']') === 0 && (++rows >= KEPT_ROWS || i > LONG_REPLY)) return text.slice(0, i) + closers.join('');
  }
  return text;
}

/** @param {Json | undefined} object @param {string} foldedName @returns {Json | undefined} */
function fieldOf(object, foldedName) {
  if (!isObject(object)) return undefined;
  const name = Object.keys(object).find((key) => key === foldedName) ?? Object.keys(object).find((key) => fold(key) === foldedName);
  return name === undefined ? undefined : object[name];
}

/** The rows of a list, however it is paged. One resource is a list of one. @param {Json | undefined} body @returns {Json[]} */
function rowsOf(body) {
  return findRows(body, 0) ?? (isObject(body) ? [body] : []);
}

/** @param {Json | undefined} body @param {number} depth @returns {Json[] | undefined} */
function findRows(body, depth) {
  if (Array.isArray(body)) return body;
  if (!isObject(body) || depth > 2 || (isScalar(body.id) && !ROW_HOLDERS.some((name) => Array.isArray(body[name])))) return undefined;
  const others = Object.keys(body).filter((name) => !/^_?(links|errors?|warnings|meta|sort|pag\w+)$/i.test(name));
  const holders = [...ROW_HOLDERS.map((name) => fieldOf(body, name)), ...others.map((name) => body[name])];
  return holders.map((holder) => findRows(holder, depth + 1)).find((rows) => rows !== undefined);
}

/** @param {Json | undefined} value @returns {boolean} */
const isScalar = (value) => typeof value === 'number' || (typeof value === 'string' && value !== '');

/** A resource, and what it wraps as {"data": …} or {"order": …} do. @param {Json | undefined} row @returns {Json[]} */
function layersOf(row) {
  if (Array.isArray(row)) return layersOf(row[0]);
  if (!isObject(row)) return [];
  const objects = Object.values(row).filter(isObject);
  const inner = WRAPPERS.map((name) => row[name]).find(isObject) ?? (objects.length === 1 && !('id' in row) ? objects[0] : undefined);
  return [row, ...layersOf(inner)];
}

/** @param {Json | undefined} row @param {string[]} keys @returns {Json[]} the row's values under those names, best first */
function valuesIn(row, keys) {
  if (isScalar(row)) return [row];
  const layers = layersOf(row);
  return keys.flatMap((key) => layers.map((layer) => fieldOf(layer, key))).filter(isScalar);
}

/** @param {Json | undefined} value @param {string[]} steps @returns {Json | undefined} */
function follow(value, steps) {
  return steps.reduce((at, step) => (typeof at === 'object' && at !== null ? at[step] : undefined), value);
}

/** @param {Texts} headers @param {string} name @returns {string | undefined} */
const headerOf = (headers, name) => Object.entries(headers).find(([key]) => fold(key) === fold(name))?.[1];

/** Evaluates a link's runtime expression. @param {string} expression @param {Entry} entry @returns {Json | undefined} */
function followLink(expression, entry) {
  const [origin, pointer = ''] = expression.split('#');
  const steps = pointer.split('/').slice(1).map((step) => step.replace(/~1/g, '/').replace(/~0/g, '~'));
  if (origin === '$response.body') return follow(entry.row, steps) ?? follow(entry.body, steps);
  if (origin === '$request.body') return follow(entry.sent.body, steps);
  if (origin.startsWith('$response.header.')) return headerOf(entry.headers, origin.slice('$response.header.'.length));
  return entry.sent[origin.slice('$request.'.length)];
}

/** @param {string | undefined} location @returns {string[]} the id at the end of a Location header */
function idAt(location) {
  const last = (location || '').split(/[?#]/)[0].replace(/^\w+:\/\/[^/]*/, '').split('/').filter(Boolean).pop();
  try {
    return last ? [decodeURIComponent(last)] : [];
  } catch {
    return [last];
  }
}

const TOKEN_NAMES = ['accesstoken', 'token', 'jwt', 'authtoken', 'bearertoken', 'sessiontoken', 'access', 'idtoken', 'jwttoken', 'apikey', 'key', 'sessionid'];

/** @param {Json | undefined} body @param {string[]} names @returns {Json | undefined} the first of them, at any depth */
function findNamed(body, names) {
  const objects = isObject(body) ? [body] : [];
  for (let i = 0; i < objects.length && i < 50; i++) objects.push(...Object.values(objects[i]).filter(isObject));
  return names.flatMap((name) => objects.map((object) => fieldOf(object, name))).find(isScalar);
}

/** @param {Response} response @param {string | undefined} path @returns {string | undefined} */
function tokenIn(response, path) {
  const body = parseJson(response.body);
  let token;
  if (path) {
    token = follow(body, [path]) ?? follow(body, path.replace(/^\$\./, '').split(/[.[\]]+/).filter(Boolean)) ?? headerOf(response.headers, path);
  } else {
    const plain = typeof body === 'string' ? body : (response.body || '').trim();
    const inHeader = ['authorization', 'x-auth-token', 'x-access-token', 'access-token'].map((name) => headerOf(response.headers, name));
    token = findNamed(body, TOKEN_NAMES) ?? inHeader.find(Boolean) ?? (/^[\w.~+/=-]{16,}$/.test(plain) ? plain : undefined);
  }
  return isScalar(token) ? toText(token).replace(/^Bearer /i, '') : undefined;
}

/** @param {string | undefined} token @returns {Object<string, Json> & {exp?: number}} a JWT's claims, or none */
function claimsOf(token) {
  try {
    const claims = JSON.parse(encoding.b64decode(token.split('.')[1], 'rawurl', 's'));
    return isObject(claims) ? claims : {};
  } catch {
    return {};
  }
}

/** A reply as one short line of text. @param {string | undefined} body @returns {string} */
function gist(body) {
  let text = body || '';
  const parsed = parseJson(text);
  if (isObject(parsed)) text = toJson(withoutEchoes(parsed));
  else if (/^\s*</.test(text)) text = text.slice(0, 20000).replace(/<(style|script)[^]*?<\/\1>|<[^>]*>/gi, ' ');
  text = text.replace(/\s+/g, ' ').trim();
  return text.length > QUOTE_LENGTH ? `${text.slice(0, QUOTE_LENGTH)}…` : text;
}

/** Drops the parts of an error that repeat the request or the stack. @param {Json} value @returns {Json} */
function withoutEchoes(value) {
  if (Array.isArray(value)) return value.map(withoutEchoes);
  if (!isObject(value)) return value;
  const kept = Object.keys(value).filter((name) => !/^(input|timestamp|trace|stack|instance)$/.test(name) || Array.isArray(value[name]));
  return Object.fromEntries(kept.map((name) => [name, withoutEchoes(value[name])]));
}
