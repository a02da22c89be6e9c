// The k6 side of a round. Each user asks loadgate for a command, carries it out, and hands in the
// result with its next question. All decisions are loadgate's.
import http from 'k6/http';
import exec from 'k6/execution';
import { sleep } from 'k6';
import * as traffic from './traffic.js';

/**
 * @typedef {'base' | 'head'} SideName
 * @typedef {ReturnType<typeof traffic.connect>} SideClient
 * @typedef {ReturnType<SideClient['prepare']>[number]} SideRequest
 *
 * @typedef {object} Command
 * @property {'list' | 'learn' | 'prepare' | 'fire' | 'get' | 'handOver'} kind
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
 * @property {string} address  get: what to ask for
 * @property {string} [lists]  learn: what list gave
 *
 * Go's Request and Reply.
 * @typedef {{method: string, target: string, headers: string, body: string, bodyLeftOut: boolean}} Sent
 * @typedef {{serial: number, status: number, contentType: string, location: string, body: string, dropped: number, unread: boolean, request?: Sent}} Reply
 *
 * @typedef {object} Result
 * @property {Object<string, {problem: string, stalled: boolean}>} [shortfalls]  by side: why requests could not be prepared
 * @property {number[]} [latencies]  in whole microseconds, which are much cheaper to write than fractions
 * @property {number[]} [resent]  the latencies of successes that seem to have been sent twice
 * @property {number[]} [failures]
 * @property {number} [timedOut]
 * @property {{status: number, body: string}} [failed]  one of the failures, in the service's words
 * @property {Reply[]} [kept]
 * @property {string} [lists]  each side's listings, as JSON
 */

export const options = {
  ...traffic.options,
  systemTags: [],
  setupTimeout: '10m',
  scenarios: {
    rounds: { executor: 'per-vu-iterations', vus: Number(__ENV.LOADGATE_USERS), iterations: 1, maxDuration: '240h' },
  },
};

// loadgate counts the failures itself.
http.setResponseCallback(null);

const FAILED_LENGTH = 600;
const SENT_LENGTH = 2000;
// In characters: what is kept of one body, and of all of one user's in a round.
const BODY_LENGTH = 256 << 10;
const KEPT_LENGTH = 4 << 20;
// Lists that are longer than this, in all, are not handed from one user to the others.
const SHARED_LENGTH = 4 << 20;
// Reading more would take CPU from the services that are being timed.
const MOST_READ_BYTES = 4 << 20;

/** @type {Object<string, SideClient>} */
const clients = {};
/** @type {Object<string, SideRequest[]>} */
const prepared = {};
/** Reading a body costs time, so a failure is quoted only once its operation has failed before. @type {Set<number>} */
const hasFailed = new Set();
/** @type {Set<string>} */
const scouted = new Set();
/** @type {Reply[]} */
let kept = [];

/** Has no lists to give while the operation is one that lists nothing. @param {Command} command @returns {Result} */
function list({ sides, operation }) {
  const { base, head } = clients;
  clients[sides[0]].prepare(operation, 0, 0);
  if (!head.primed) return {};
  const lists = JSON.stringify({ base: [...base.memory.listings], head: [...head.memory.listings] });
  return { lists: lists.length <= SHARED_LENGTH ? lists : '{}' };
}

/** @param {Command} command @returns {Result} */
function learn({ lists }) {
  if (clients.head.primed) return {};
  for (const [side, listings] of Object.entries(JSON.parse(lists))) {
    const client = clients[side];
    client.forgetLists();
    client.memory.listings = new Map(listings);
    client.primed = true;
  }
  return {};
}

/** @param {Command} command @returns {Result} */
function prepare({ sides, operation, serial, count, keep, timeoutMs }) {
  /** @type {Result['shortfalls']} */
  const shortfalls = {};
  for (const side of sides) {
    const client = clients[side];
    const requests = (prepared[side] = client.prepare(operation, serial, count));
    if (requests.length < count) shortfalls[side] = { problem: `on ${side}, ${client.problem}`, stalled: client.stalled };
    // Without this the first body of the round would go unread.
    const name = `${side} ${operation}`;
    if (keep > 0 && requests[0]?.method === 'GET' && client.reader.canRead(requests[0]) === undefined && !scouted.has(name)) {
      scouted.add(name);
      client.send(requests[0], timeoutMs, false);
    }
  }
  return { shortfalls };
}

/** @param {number} ms @param {number} late  how long the request was held up @returns {number} at least one */
const microseconds = (ms, late) => (1000 * (late > 1 ? ms + late : ms) + 1) >>> 0;

/** @param {Command} command @returns {Result} */
function fire({ sides, operation, serial, timeoutMs, limitMs, firstMs, everyMs, keepFrom, keep, fresh }) {
  const client = clients[sides[0]];
  const requests = prepared[sides[0]];
  /** @type {Result} */
  const result = { latencies: [], resent: [], failures: [], timedOut: 0 };
  const { latencies, failures } = result;
  const quoteFailure = hasFailed.has(operation);
  const isPlain = !quoteFailure && requests[0]?.serial === undefined && !requests[0]?.envelope.recipe.login;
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
    // The first request shows whether the bodies can be read.
    const answer = keeps || i === 0 || !isPlain ? client.send(requests[i], timeoutMs, keeps || quoteFailure) : client.time(requests[i], timeoutMs);
    if (typeof answer === 'number') {
      latencies.push(microseconds(answer, late));
      continue;
    }
    if (answer.status >= 200 && answer.status < 400) {
      (answer.resent ? result.resent : latencies).push(microseconds(answer.ms, late));
    } else {
      failures.push(answer.status);
      if (answer.timedOut) result.timedOut++;
      if (!result.failed && answer.body !== undefined) result.failed = { status: answer.status, body: client.scrub(answer.body).slice(0, FAILED_LENGTH) };
    }
    if (keeps) {
      kept.push(replyOf(client, requests[i], answer, serial + i));
      room -= kept[kept.length - 1].body.length;
    }
  }
  client.session.useFreshConnections(false);
  if (failures.length > 0) hasFailed.add(operation);
  return result;
}

/** @param {Command} command @returns {Result} */
function get({ sides, operation, address, timeoutMs }) {
  const client = clients[sides[0]];
  const request = client.requestFor(operation, address);
  if (!request) return {};
  client.reader.resends = true;
  kept = [replyOf(client, request, client.send(request, timeoutMs, true), 0)];
  client.reader.resends = false;
  return handOver({ sides });
}

/** @param {SideClient} client @param {SideRequest} request @param {ReturnType<SideClient['send']>} answer @param {number} serial @returns {Reply} */
function replyOf(client, request, { status, body = '' }, serial) {
  const headers = client.lastResponse?.headers ?? {};
  const isFunction = request.serial !== undefined;
  // A reply that says it is empty needs no reading.
  const unread = !isFunction && !client.reader.read && status !== 0 && headers['Content-Length'] !== '0';
  return {
    serial,
    status,
    contentType: headers['Content-Type'] ?? '',
    location: client.session.localPath(headers.Location ?? ''),
    body: body.slice(0, BODY_LENGTH),
    dropped: unread ? Number(headers['Content-Length']) || 0 : Math.max(body.length - BODY_LENGTH, 0),
    unread,
    request: isFunction ? undefined : sentAs(client, request),
  };
}

/** @param {SideClient} client @param {SideRequest} request @returns {Sent} */
function sentAs(client, { method, url, body, envelope }) {
  const isShort = typeof body === 'string' && body.length <= SENT_LENGTH;
  const headers = Object.entries(envelope.headers).map(([name, value]) => `${name}: ${value}`);
  return { method, target: url.slice(client.session.origin.length), headers: headers.join('\n'), body: isShort ? body : '', bodyLeftOut: Boolean(body) && !isShort };
}

/** @param {Pick<Command, 'sides'>} command @returns {Result} */
function handOver({ sides }) {
  const client = clients[sides[0]];
  for (const reply of kept) {
    reply.location = client.scrub(reply.location);
    reply.body = client.scrub(reply.body);
    const { request } = reply;
    if (request) reply.request = { ...request, target: client.scrub(request.target), headers: client.scrub(request.headers), body: client.scrub(request.body) };
  }
  return { kept: kept.splice(0) };
}

const COMMANDS = { list, learn, prepare, fire, get, handOver };

export const setup = traffic.signIn;

/** @param {ReturnType<typeof traffic.signIn>} tickets  one login on each side, which the users share @returns {void} */
export default function (tickets) {
  const user = exec.vu.idInTest - 1;
  const url = `${__ENV.LOADGATE_CONDUCTOR}/${user}`;
  try {
    for (const side of /** @type {SideName[]} */ (['base', 'head'])) {
      clients[side] = traffic.connect(side, user, Number(__ENV.LOADGATE_SEED), tickets);
      clients[side].session.namesRequests = false;
      clients[side].reader.resends = false;
      clients[side].reader.mostBytes = MOST_READ_BYTES;
    }
    for (let result = {}; ; ) {
      const answer = http.post(url, JSON.stringify(result), { timeout: '240h', responseType: 'text' });
      if (answer.status !== 200) throw new Error(answer.status === 400 ? `loadgate refused a round's result: ${answer.body}` : 'loadgate has gone');
      /** @type {Command} */
      const command = JSON.parse(String(answer.body));
      result = COMMANDS[command.kind](command);
    }
  } catch (error) {
    exec.test.abort(String(error));
  }
}
