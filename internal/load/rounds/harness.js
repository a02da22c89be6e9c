// The k6 side of a round. Each user asks loadgate for a command, carries it out, and hands in the
// result with its next question. All decisions are loadgate's.
import http from 'k6/http';
import exec from 'k6/execution';
import { sleep } from 'k6';
import * as traffic from './traffic.js';

/**
 * @typedef {'base' | 'head'} SideName
 * @typedef {ReturnType<typeof traffic.connect>} SideClient
 *
 * @typedef {object} Command
 * @property {'prepare' | 'fire' | 'handOver'} kind
 * @property {SideName[]} sides  prepare: each of them; otherwise the only one
 * @property {number} operation
 * @property {number} serial  of the first request
 * @property {number} count
 * @property {number} timeoutMs  for one request
 * @property {number} limitMs  no request starts later than this into the round
 * @property {number} firstMs  open loop: when the first request is due
 * @property {number} everyMs  open loop: the time between two; zero in a closed loop
 * @property {number} keepFrom  the first request whose reply is kept
 * @property {number} keep  how many are
 * @property {boolean} fresh  each request gets a new connection
 *
 * @typedef {{serial: number, status: number, contentType: string, location: string, body: string, dropped?: number}} Reply
 *
 * @typedef {object} Result
 * @property {Object<string, {problem: string, stalled: boolean}>} [shortfalls]  by side: why requests could not be prepared
 * @property {number[]} [latencies]
 * @property {number[]} [failures]
 * @property {number} [timedOut]
 * @property {{status: number, body: string}} [failed]  one of the failures, in the service's words
 * @property {Reply[]} [kept]
 */

export const options = {
  ...traffic.options,
  systemTags: [],
  setupTimeout: '10m',
  scenarios: {
    rounds: { executor: 'per-vu-iterations', vus: Number(__ENV.LOADGATE_USERS), iterations: 1, maxDuration: '240h' },
  },
};

const FAILED_LENGTH = 600;
// What one user keeps of a round's bodies, in characters.
const KEPT_LENGTH = 2 << 20;

/** @type {Object<string, SideClient>} */
const clients = {};
/** @type {Object<string, ReturnType<SideClient['prepare']>>} */
const prepared = {};
/** Reading a body costs time, so a failure is quoted only once its operation has failed before. @type {Set<number>} */
const hasFailed = new Set();
/** @type {Reply[]} */
let kept = [];

/** @param {Command} command @returns {Result} */
function prepare({ sides, operation, serial, count }) {
  /** @type {Result['shortfalls']} */
  const shortfalls = {};
  for (const side of sides) {
    const client = clients[side];
    prepared[side] = client.prepare(operation, serial, count);
    if (prepared[side].length < count) shortfalls[side] = { problem: `on ${side}, ${client.problem}`, stalled: client.stalled };
  }
  return { shortfalls };
}

/** @param {Command} command @returns {Result} */
function fire({ sides, operation, serial, timeoutMs, limitMs, firstMs, everyMs, keepFrom, keep, fresh }) {
  const client = clients[sides[0]];
  const requests = prepared[sides[0]];
  const quoteFailure = hasFailed.has(operation);
  const latencies = [];
  const failures = [];
  let timedOut = 0;
  let failed;
  let room = KEPT_LENGTH;
  kept = [];
  client.session.useFreshConnections(fresh);
  const start = Date.now();
  for (let i = 0; i < requests.length; i++) {
    const elapsed = Date.now() - start;
    if (elapsed > limitMs) break;
    // In an open loop, a request that the one before it held up has been waiting since it was due.
    const late = everyMs > 0 ? elapsed - firstMs - i * everyMs : 0;
    if (late < 0) sleep(-late / 1000);
    const keeps = i >= keepFrom && i < keepFrom + keep && room > 0;
    const answer = client.send(requests[i], timeoutMs, keeps || quoteFailure);
    if (answer.status >= 200 && answer.status < 400) {
      latencies.push(late > 1 ? answer.ms + late : answer.ms);
    } else {
      failures.push(answer.status);
      if (answer.timedOut) timedOut++;
      if (!failed && answer.body !== undefined) failed = { status: answer.status, body: client.scrub(answer.body).slice(0, FAILED_LENGTH) };
    }
    if (keeps) {
      const body = answer.body ?? '';
      const headers = client.lastResponse?.headers ?? {};
      kept.push({ serial: serial + i, status: answer.status, contentType: headers['Content-Type'] ?? '', location: headers.Location ?? '', body });
      room -= body.length;
    }
  }
  client.session.useFreshConnections(false);
  if (failures.length > 0) hasFailed.add(operation);
  return { latencies, failures, timedOut, failed };
}

/** @param {Command} command @returns {Result} */
function handOver({ sides }) {
  const client = clients[sides[0]];
  const scrubbed = kept.splice(0).map((reply) => {
    const body = client.scrub(reply.body);
    return { ...reply, location: client.scrub(reply.location), body: body.slice(0, KEPT_LENGTH), dropped: Math.max(body.length - KEPT_LENGTH, 0) };
  });
  return { kept: scrubbed };
}

const COMMANDS = { prepare, fire, handOver };

export const setup = traffic.signIn;

/** @param {ReturnType<typeof traffic.signIn>} tickets  one login on each side, which the users share @returns {void} */
export default function (tickets) {
  const user = exec.vu.idInTest - 1;
  const url = `${__ENV.LOADGATE_CONDUCTOR}/${user}`;
  try {
    clients.base = traffic.connect('base', user, Number(__ENV.LOADGATE_SEED), tickets);
    clients.head = traffic.connect('head', user, Number(__ENV.LOADGATE_SEED), tickets);
    for (let result = {}; ; ) {
      const answer = http.post(url, JSON.stringify(result), { timeout: '240h', responseType: 'text' });
      if (answer.status !== 200) throw new Error('loadgate has gone');
      /** @type {Command} */
      const command = JSON.parse(String(answer.body));
      result = COMMANDS[command.kind](command);
    }
  } catch (error) {
    exec.test.abort(String(error));
  }
}
