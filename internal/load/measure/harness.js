// The k6 side of a measurement. Each user asks loadgate for an order, carries it out, and hands in
// the result with its next question. All decisions are loadgate's.
import http from 'k6/http';
import exec from 'k6/execution';
import { sleep } from 'k6';
import * as traffic from './traffic.js';

/**
 * @typedef {object} Order
 * @property {'prepare' | 'fire'} kind
 * @property {string[]} sides  prepare: each of them; fire: the only one
 * @property {number} operation
 * @property {number} serial
 * @property {number} count
 * @property {number} timeoutMs  for one request
 * @property {number} limitMs  no request starts later than this into the round
 * @property {number} firstMs  open loop: when the first request is due
 * @property {number} everyMs  open loop: the time between two; zero in a closed loop
 *
 * @typedef {object} Result
 * @property {number[]} [latencies]
 * @property {number[]} [failures]
 * @property {{status: number, body: string}} [reply]  one of the failures, in the service's words
 * @property {string} [problem]  why requests could not be prepared
 */

const { vus, iterations, duration, stages, thresholds, ...trafficOptions } = traffic.options;

export const options = {
  ...trafficOptions,
  systemTags: [],
  setupTimeout: '10m',
  scenarios: {
    rounds: { executor: 'per-vu-iterations', vus: Number(__ENV.LOADGATE_USERS), iterations: 1, maxDuration: '240h' },
  },
};

const REPLY_LENGTH = 600;
const clients = {};
const prepared = {};
// Reading a body costs time, so bodies are read only for operations that have failed on some side.
const hasFailed = {};

/** @param {Order} order @returns {Result} */
function prepare(order) {
  const result = {};
  for (const side of order.sides) {
    prepared[side] = clients[side].prepare(order.operation, order.serial, order.count);
    if (prepared[side].length < order.count) result.problem = `on ${side}, ${clients[side].problem}`;
  }
  return result;
}

/** @param {Order} order @returns {Result} */
function fire(order) {
  const { timeoutMs, limitMs, firstMs, everyMs } = order;
  const client = clients[order.sides[0]];
  const requests = prepared[order.sides[0]];
  const wantBody = hasFailed[order.operation] === true;
  const latencies = [];
  const failures = [];
  let reply;
  const start = Date.now();
  for (let i = 0; i < requests.length; i++) {
    const elapsed = Date.now() - start;
    if (elapsed > limitMs) break;
    // In an open loop, a request that the one before it held up has been waiting since it was due.
    const late = everyMs > 0 ? elapsed - firstMs - i * everyMs : 0;
    if (late < 0) sleep(-late / 1000);
    const answer = client.send(requests[i], timeoutMs, wantBody);
    if (answer.status >= 200 && answer.status < 400) {
      latencies.push(late > 1 ? answer.ms + late : answer.ms);
    } else {
      failures.push(answer.status);
      if (!reply && answer.body !== undefined) reply = { status: answer.status, body: client.scrub(String(answer.body)).slice(0, REPLY_LENGTH) };
    }
  }
  if (failures.length > 0) hasFailed[order.operation] = true;
  return { latencies, failures, reply };
}

export const setup = traffic.signIn;

/** @param {object} tickets  one login on each side, which the users share @returns {void} */
export default function (tickets) {
  const user = exec.vu.idInTest - 1;
  const url = `${__ENV.LOADGATE_CONDUCTOR}/${user}`;
  try {
    for (const side of ['base', 'head']) clients[side] = traffic.connect(side, user, Number(__ENV.LOADGATE_SEED), tickets);
    for (let result = {}; ; ) {
      const answer = http.post(url, JSON.stringify(result), { timeout: '240h', responseType: 'text' });
      if (answer.status !== 200) throw new Error('loadgate has gone');
      const order = JSON.parse(answer.body);
      result = order.kind === 'prepare' ? prepare(order) : fire(order);
    }
  } catch (error) {
    exec.test.abort(String(error));
  }
}
