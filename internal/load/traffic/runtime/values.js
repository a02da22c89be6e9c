// Values: each node of a recipe is compiled once into a function that makes its value.

/**
 * The making of one request.
 * @typedef {object} Context
 * @property {Client} client
 * @property {string} stream  names the operation, and the set-up within it
 * @property {number} serial
 * @property {number} number  picks the unique values: it differs between streams and serials
 * @property {Object<string, Json>} scope  path values by slot
 * @property {Entry[]} entries  the resources taken so far
 * @property {Object<string, number>} used  the source that served each site
 * @property {string[]} active  the requests being made, outermost first
 *
 * @typedef {((context: Context) => Json) & {constant?: boolean}} Maker
 * @typedef {{tuning: Tuning, variables: Texts, listener?: string, lists: Source[], slots: string[]}} Compiler
 */

/** A file to send. */
class Upload {
  /** @param {string} name @param {string} type @param {ArrayBuffer} bytes */
  constructor(name, type, bytes) {
    this.name = name;
    this.type = type;
    this.bytes = bytes;
  }

  /** @returns {string} what stands for the file where only text fits */
  toJSON() {
    return 'sample';
  }
}

// The origin of generated URLs, as values.Nowhere has it.
const NOWHERE = 'https://loadgate.invalid';
// One request in this many asks for the usual value of a varied one, which finds rows where a new one may not.
const USUAL_EVERY = 3;

const UPLOADS = [
  ['sample.txt', 'text/plain', 'bG9hZGdhdGUgc2FtcGxlCg=='],
  ['sample.png', 'image/png', 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=='],
  ['sample.csv', 'text/csv', 'bmFtZSx2YWx1ZQpzYW1wbGUsMQo='],
];

/** @template T @param {T} value @returns {(() => T) & {constant: boolean}} */
const constant = (value) => Object.assign(() => value, { constant: true });

/** @template T @param {(context: Context) => T} make @param {Maker[]} parts @returns {(context: Context) => T} */
const folded = (make, parts) => (parts.every((part) => part.constant) ? constant(make(null)) : make);

/** @param {Series} series @param {number} number @returns {string | number} */
function memberOf(series, number) {
  if (!series.form) {
    const value = Number(((series.from || 0) + (number % series.count) * series.step).toPrecision(15));
    if (!series.format) return value;
    if (series.format === 'moment') return new Date(value * 1000).toISOString().replace('.000', '');
    return new Date(value * 1000).toISOString().slice(0, 10) + (series.format === 'date' ? '' : 'T10:00:00Z');
  }
  let text = '';
  for (let i = series.form.length - 1; i >= 0; i--) {
    const { text: fixed = '', alphabet = '', count = 0 } = series.form[i];
    for (let j = 0; j < count; j++) {
      text = alphabet[number % alphabet.length] + text;
      number = Math.floor(number / alphabet.length);
    }
    text = fixed + text;
  }
  return text;
}

/** @param {Field} field @param {string} site @param {Tuning} tuning @param {Node} [parent] @returns {boolean} */
function isSent(field, site, tuning, parent) {
  if (field.need === REQUIRED) return true;
  if (`send:${site}` in tuning) return tuning[`send:${site}`] === 1;
  if (parent && parent.reference && field.name === 'id' && field.need !== READ_ONLY) return true;
  return field.need <= (tuning.need ?? USUAL);
}

/** @param {Node} node @param {string} site @param {Tuning} tuning @returns {boolean} */
function isUnique(node, site, tuning) {
  if (!node.series) return false;
  if (`unique:${site}` in tuning) return tuning[`unique:${site}`] === 1;
  return Boolean(node.unique) || (tuning.unique ?? 0) >= (node.series.form ? 1 : 2);
}

/** @param {Node} node @returns {number} */
function optionCount(node) {
  if (node.kind === 'file') return UPLOADS.length;
  return { scalar: node.values, choice: node.items }[node.kind]?.length ?? 1;
}

/** @param {Node} node @param {string} site @param {Tuning} tuning @returns {number} */
function optionOf(node, site, tuning) {
  const usual = node.kind === 'file' && /image|photo|avatar|picture|logo/i.test(`${node.type} ${site}`) ? 1 : 0;
  const shift = node.kind === 'scalar' ? (tuning.shift ?? 0) : 0;
  return Math.min(tuning[`pick:${site}`] ?? usual + shift, optionCount(node) - 1);
}

/** @param {Node} node @param {string} site  where it is, such as body.owner.id @param {Compiler} compiler @returns {Maker} */
function compile(node, site, compiler) {
  const own = compileOwn(node, site, compiler);
  const usual = node.reference ? compileReference(node, site, own, compiler) : own;
  if (!node.varied || compiler.tuning[`vary:${site}`] === 0) return usual;
  return (context) => (context.serial % USUAL_EVERY === 0 ? usual(context) : aim(memberOf(node.varied, context.number), compiler));
}

/** Points a generated URL at loadgate's listener. @param {Json} value @param {Compiler} compiler @returns {Json} */
function aim(value, { listener }) {
  return listener && typeof value === 'string' && value.includes(NOWHERE) ? value.split(NOWHERE).join(listener) : value;
}

/** @param {Node} node @param {string} site @param {Compiler} compiler @returns {Maker} */
function compileOwn(node, site, compiler) {
  const option = optionOf(node, site, compiler.tuning);
  switch (node.kind) {
    case 'object':
      return compileObject(node, site, compiler);
    case 'array': {
      const items = (node.items || []).map((item, i) => compile(item, `${site}[${i}]`, compiler));
      return folded((context) => items.map((item) => item(context)), items);
    }
    case 'choice':
      return compile(node.items[option], `${site}|${option}`, compiler);
    case 'file': {
      const [name, type, content] = UPLOADS[option];
      return constant(new Upload(name, node.type && !node.type.includes('*') ? node.type : type, encoding.b64decode(content)));
    }
    case 'fixed':
      return compileFixed(node.values[0], compiler.variables);
    default: {
      if (!isUnique(node, site, compiler.tuning)) return constant(aim(node.values[option], compiler));
      // Items of an array differ from each other; a field and its confirmation do not.
      const apart = site.includes('[') ? hash(site.replace(/[^[]*(\[\d+\])[^[]*/g, '$1')) : 0;
      return (context) => aim(memberOf(node.series, context.number + apart), compiler);
    }
  }
}

/** @param {Node} node @param {string} site @param {Compiler} compiler @returns {Maker} */
function compileObject(node, site, compiler) {
  const fields = (node.fields || []).filter((field) => isSent(field, `${site}.${field.name}`, compiler.tuning, node));
  const makers = fields.map((field) => compile(field.node, `${site}.${field.name}`, compiler));
  return folded((context) => {
    const object = dictionary();
    for (let i = 0; i < fields.length; i++) object[fields[i].name] = makers[i](context);
    return object;
  }, makers);
}

// As config.Expand reads them: ${NAME}, and $${ for a literal ${.
const VARIABLE = /\$\$\{|\$\{ *([A-Za-z_]\w*) *\}/g;
const UNIQUE_MARK = '{{unique}}';
const UNIQUE_WORD = { form: [{ alphabet: 'abcdefghijklmnopqrstuvwxyz', count: 10 }] };

/** @param {number} number @returns {string} */
const uniqueWord = (number) => String(memberOf(UNIQUE_WORD, number));

/** The user's own value, with ${NAME} and {{unique}} filled in. @param {Json} value @param {Texts} variables @returns {Maker} */
function compileFixed(value, variables) {
  if (typeof value === 'string') {
    const pieces = value.split(UNIQUE_MARK).map((piece) =>
      piece.replace(VARIABLE, (reference, name) => {
        if (!name) return '${';
        if (typeof variables[name] !== 'string') throw new SetUpFailure(`${reference} is not set`);
        return variables[name];
      }),
    );
    return pieces.length === 1 ? constant(pieces[0]) : (context) => pieces.join(uniqueWord(context.number));
  }
  if (typeof value !== 'object' || value === null) return constant(value);
  const names = Object.keys(value);
  const makers = names.map((name) => compileFixed(value[name], variables));
  return folded((context) => {
    const filled = Array.isArray(value) ? [] : dictionary();
    names.forEach((name, i) => (filled[name] = makers[i](context)));
    return filled;
  }, makers);
}

/** @param {Client} client @param {string} stream @param {number} serial @param {string[]} active @returns {Context} */
function newContext(client, stream, serial, active) {
  let offset = client.offsets.get(stream);
  if (offset === undefined) client.offsets.set(stream, (offset = hash(`${client.seed} ${stream}`)));
  return { client, stream, serial, number: offset + serial, scope: {}, entries: [], used: {}, active };
}
