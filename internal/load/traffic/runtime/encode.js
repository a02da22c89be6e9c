// Encoding: OpenAPI's parameter styles and media types.

// Marks an integer too long for a JavaScript number, which travels as text until it is written.
const LONG_INTEGER = '\ue000';
const BOUNDARY = 'loadgate-5f1c9b7e3a2d';

/** @param {Json} value @returns {string} */
function toJson(value) {
  const text = JSON.stringify(value);
  return text.includes(LONG_INTEGER) ? text.replace(/"\ue000(-?\d+)"/g, '$1') : text;
}

/** @param {Json} value @returns {string} */
function toText(value) {
  if (typeof value === 'string') return value[0] === LONG_INTEGER ? value.slice(1) : value;
  if (value instanceof Upload) return value.toJSON();
  return value === null ? '' : toJson(value);
}

/** @param {string} text @returns {string} */
const escapeKeepingReserved = (text) => encodeURI(text).replace(/[#&+;]/g, encodeURIComponent);

/** @param {string} text @returns {string} */
const escapeHeader = (text) => text.replace(/[\x00-\x1f\x7f]+/g, ' ');

/** @param {string} text @returns {string} */
const escapeCookie = (text) => text.replace(/[^\x21\x23-\x3a\x3c-\x5b\x5d-\x7e]+/g, encodeURIComponent);

/**
 * A value's pieces: an array's items, or an object's names and values.
 * @param {Json} value @param {boolean | undefined} explode @param {(text: string) => string} escape @returns {string[]}
 */
function piecesOf(value, explode, escape) {
  if (Array.isArray(value)) return value.map((item) => escape(toText(item)));
  if (!isObject(value)) return [escape(toText(value))];
  const pairs = Object.keys(value).map((name) => [escape(name), escape(toText(value[name]))]);
  return explode ? pairs.map((pair) => pair.join('=')) : pairs.flat();
}

/** @param {string} name @param {Json} value @param {Style} style @returns {string} */
function encodePath(name, value, { style, explode }) {
  if (style === 'json') return encodeURIComponent(toJson(value));
  const pieces = piecesOf(value, explode, encodeURIComponent);
  if (style === 'label') return `.${pieces.join(explode ? '.' : ',')}`;
  if (style !== 'matrix') return pieces.join(',');
  const label = `;${encodeURIComponent(name)}=`;
  if (explode && isObject(value)) return `;${pieces.join(';')}`;
  return label + pieces.join(explode ? label : ',');
}

/** @param {string} name @param {Json} value @param {Style} style @returns {string[]} name=value pairs */
function encodeQuery(name, value, { style, explode, allowReserved }) {
  const escape = allowReserved ? escapeKeepingReserved : encodeURIComponent;
  const label = `${encodeURIComponent(name)}=`;
  if (style === 'json') return [label + escape(toJson(value))];
  if (style === 'deepObject') return encodeDeep(name, value, escape);
  const pieces = piecesOf(value, explode, escape);
  if (explode) return isObject(value) ? pieces : pieces.map((piece) => label + piece);
  return [label + pieces.join({ spaceDelimited: '%20', pipeDelimited: '%7C', tabDelimited: '%09' }[style] || ',')];
}

/** @param {string} name @param {Json} value @param {(text: string) => string} escape @returns {string[]} */
function encodeDeep(name, value, escape) {
  if (typeof value !== 'object' || value === null) return [`${encodeURIComponent(name)}=${escape(toText(value))}`];
  return Object.keys(value).flatMap((key) => encodeDeep(`${name}[${key}]`, value[key], escape));
}

/** @param {Json} value @param {Style} style @param {(text: string) => string} escape @returns {string} */
function encodeHeader(value, { style, explode }, escape) {
  return style === 'json' ? escape(toJson(value)) : piecesOf(value, explode, escape).join(',');
}

/** @param {Omit<Body, 'node'>} body @returns {string} */
function contentTypeOf(body) {
  return escapeHeader(body.encoding === 'multipart' ? `${body.mediaType.split(';')[0]}; boundary=${BOUNDARY}` : body.mediaType);
}

/** @param {Omit<Body, 'node'>} body @param {Json} value @returns {string | ArrayBuffer} */
function encodeBody(body, value) {
  if (value instanceof Upload) return value.bytes;
  if (body.encoding === 'json') return toJson(value);
  if (typeof value !== 'object' || value === null) return toText(value);
  const partOf = (name) => (body.parts || []).find((part) => part.name === name) || { style: 'form', explode: true };
  switch (body.encoding) {
    case 'form':
      return Object.keys(value).flatMap((name) => encodeFormField(name, value[name], partOf(name))).join('&');
    case 'multipart':
      return encodeMultipart(Object.fromEntries(Object.entries(value)), partOf);
    case 'xml':
      return encodeXml(body.root, value);
    default:
      return toJson(value);
  }
}

/** @param {string} name @param {Json} value @param {Style & {contentType?: string}} part @returns {string[]} */
function encodeFormField(name, value, part) {
  if (value instanceof Upload) return encodeQuery(name, toText(value), part);
  return encodeQuery(name, value, /json/.test(part.contentType || '') ? { style: 'json' } : part);
}

/** @param {Object<string, Json>} fields @param {(name: string) => Style & {contentType?: string}} partOf @returns {ArrayBuffer} */
function encodeMultipart(fields, partOf) {
  const chunks = [];
  for (const name of Object.keys(fields)) {
    const declared = escapeHeader(partOf(name).contentType || '');
    const items = Array.isArray(fields[name]) && !declared.includes('json') ? fields[name] : [fields[name]];
    for (const item of items) {
      let head = `--${BOUNDARY}\r\nContent-Disposition: form-data; name="${name.replace(/["\\\r\n]/g, encodeURIComponent)}"`;
      let type = declared.includes('*') ? '' : declared;
      if (item instanceof Upload) {
        head += `; filename="${item.name}"`;
        type ||= escapeHeader(item.type);
      } else if (typeof item === 'object' && item !== null) {
        type ||= 'application/json';
      }
      const text = type.includes('json') ? toJson : toText;
      chunks.push(`${head}${type ? `\r\nContent-Type: ${type}` : ''}\r\n\r\n`, item instanceof Upload ? item.bytes : text(item), '\r\n');
    }
  }
  return joinBytes([...chunks, `--${BOUNDARY}--\r\n`]);
}

/** @param {(string | ArrayBuffer)[]} chunks @returns {ArrayBuffer} */
function joinBytes(chunks) {
  // k6 has no TextEncoder; a trip through base64 gives a string's UTF-8.
  const arrays = chunks.map((chunk) => new Uint8Array(typeof chunk === 'string' ? encoding.b64decode(encoding.b64encode(chunk)) : chunk));
  const joined = new Uint8Array(arrays.reduce((length, array) => length + array.length, 0));
  let offset = 0;
  for (const array of arrays) {
    joined.set(array, offset);
    offset += array.length;
  }
  return joined.buffer;
}

/** @param {string} name @param {Json} value @returns {string} */
function encodeXml(name, value) {
  if (Array.isArray(value)) return value.map((item) => encodeXml(name, item)).join('');
  const tag = name.replace(/[^\w.:-]/g, '_');
  const content = isObject(value) && !(value instanceof Upload)
    ? Object.keys(value).map((key) => encodeXml(key, value[key])).join('')
    : toText(value).replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<${tag}>${content}</${tag}>`;
}
