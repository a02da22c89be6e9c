// One user sends each operation a few times, and prints the statuses and the shape of the replies.
// No value of a reply is printed.
import * as traffic from './traffic.js';

const { vus, iterations, duration, stages, thresholds, ...trafficOptions } = traffic.options;
export const options = { ...trafficOptions, setupTimeout: '10m', scenarios: { sample: { executor: 'shared-iterations', maxDuration: '1h' } } };
export const setup = traffic.signIn;

const TRIES = 6;
const MOST_FIELDS = 500;
/** A key that is an id or a date names a row, not a field. */
const GENERATED = /\d{2}|^\d/;

/** @typedef {{statuses: number[], fields: Set<string>, items: number, successes: number}} Shape */

/** @param {unknown} value @param {string} path @param {Shape} shape @returns {void} */
function walk(value, path, shape) {
  const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  if (shape.fields.size < MOST_FIELDS) shape.fields.add(`${path} ${type}`);
  if (type === 'array') {
    shape.items += value.length;
    for (const item of value) walk(item, `${path}[]`, shape);
  } else if (type === 'object') {
    for (const [key, field] of Object.entries(value)) walk(field, `${path}.${GENERATED.test(key) ? '*' : key.slice(0, 60).replace(/[ .]/g, '_')}`, shape);
  }
}

/** @param {object} client @param {number} operation @returns {object} */
function sample(client, operation) {
  const shape = { statuses: [], fields: new Set(), items: 0, successes: 0 };
  for (const request of client.prepare(operation, operation * TRIES, TRIES)) {
    const { status, body } = client.send(request, Number(__ENV.LOADGATE_TIMEOUT_MS), true);
    if (!shape.statuses.includes(status)) shape.statuses.push(status);
    if (status === 0) break;
    if (status >= 400) continue;
    shape.successes++;
    try {
      walk(JSON.parse(body), '$', shape);
    } catch (notJSON) {
      shape.fields.add(body ? '$ text' : '$ nothing');
    }
  }
  return { statuses: shape.statuses, fields: [...shape.fields], items: shape.items / Math.max(shape.successes, 1) };
}

/** @param {object} tickets @returns {void} */
export default function (tickets) {
  for (const side of __ENV.LOADGATE_SIDES.split(',')) {
    const client = traffic.connect(side, 0, Number(__ENV.LOADGATE_SEED), tickets);
    for (const operation of JSON.parse(__ENV.LOADGATE_OPERATIONS)) {
      console.log(`loadgate-shape ${JSON.stringify({ side, operation, ...sample(client, operation) })}`);
    }
  }
}
