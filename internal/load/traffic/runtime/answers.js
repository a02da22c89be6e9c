// Answers: what a response means, and whether its body can be read without filling k6's memory.

// k6's error codes.
const TIMED_OUT = 1050;
const UNDECODABLE = 1701;

// loadgate sets this when an earlier k6 ran out of memory. No body is then read on trust.
const WARY = Boolean(__ENV.LOADGATE_WARY);
const MOST_READ_BYTES = 32 << 20;
const MOST_BINARY_BYTES = 64 << 10;
// About how much compression shrinks a large reply.
const COMPRESSION = 10;
// Getting an open connection takes less than this, and making a new one takes more.
const DIAL_MS = 0.02;

/**
 * k6's duration leaves out the wait for a connection, which it calls blocked.
 * @param {Response} response @param {boolean} wantBody @returns {Answer}
 */
function answerOf(response, wantBody) {
  const { status, timings } = response;
  const { blocked } = timings;
  const ms = timings.duration + blocked;
  // A reply that breaks off half way is no answer, whatever its status line said.
  if (status === 0 || (status < 400 && response.error_code !== 0)) {
    const timedOut = response.error_code === TIMED_OUT || /timeout|deadline/.test(response.error);
    const endless = timedOut && timings.receiving > 0;
    return { status: 0, ms, timedOut, endless, body: endless ? 'the reply began, and did not end in time' : response.error };
  }
  // When an open connection is dropped, k6's client sends a read again on a new one and reports only
  // that. It shows as a wait for a connection, inside the time to send, with no time to connect.
  const resent = blocked > DIAL_MS && timings.connecting === 0 && timings.sending > blocked + DIAL_MS && mayBeResent(response.request);
  return { status, ms, timedOut: false, resent, body: wantBody ? textOf(response) : undefined };
}

/** @param {Response} response @returns {string} */
const textOf = ({ body }) => (typeof body === 'string' ? body : '');

/**
 * Judges from a response whose body was thrown away whether the like of it can be read. k6 has no
 * limit on a body, and tells its size only by the header or by how long it took to arrive.
 * @param {Response} response @param {number} mostBytes @returns {boolean}
 */
function isReadable({ status, headers, timings }, mostBytes) {
  if (status === 0) return false;
  const type = headers['Content-Type'] ?? 'text/plain';
  const length = Number(headers['Content-Length']) * (headers['Content-Encoding'] ? COMPRESSION : 1);
  if (length >= 0) return length <= (/json|xml|^text\//i.test(type) ? mostBytes : MOST_BINARY_BYTES);
  // Set-up needs its JSON, even when a busy machine has held it up.
  return timings.receiving < (!WARY && /json/i.test(type) ? 500 : 50);
}

/** Reads a body only once a like request has shown that it ends, and is not huge. */
class Reader {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.mostBytes = MOST_READ_BYTES;
    /** Whether a read is sent again to get its body. A round sends each request once. */
    this.resends = true;
    /** What is known of each recipe, under its present tuning. @type {Map<Recipe, {tuning: Tuning | undefined, readable: boolean}>} */
    this.known = new Map();
    /** Whether the last request's body was read. */
    this.read = false;
  }

  /** @param {Request} request @returns {boolean | undefined} undefined until a reply has shown it */
  canRead(request) {
    const { recipe } = request.envelope;
    const known = this.known.get(recipe);
    if (known && known.tuning === recipe.tuning) return known.readable;
    if (request.method === 'HEAD') return false;
    // A write cannot be sent twice, so it is read on trust.
    return WARY || isSafe(request) ? undefined : true;
  }

  /** @param {Request} request @param {boolean} readable */
  note({ envelope: { recipe } }, readable) {
    this.known.set(recipe, { tuning: recipe.tuning, readable });
  }

  /** @param {Request} request @param {number} timeoutMs @param {boolean} wantBody @param {boolean} trusted @returns {Response} */
  transmit(request, timeoutMs, wantBody, trusted) {
    this.read = false;
    const readable = (trusted && !WARY) || this.canRead(request);
    if (readable === undefined) {
      const unread = this.session.transmit(request, timeoutMs, false);
      if (!isReadable(unread, trusted ? MOST_READ_BYTES : this.mostBytes)) return unread;
      this.note(request, true);
      const repeatable = isSafe(request) || !succeeded(unread.status);
      if (!wantBody || !repeatable || !(this.resends || trusted)) return unread;
    } else if (!wantBody || !readable) {
      return this.session.transmit(request, timeoutMs, false);
    }

    this.read = true;
    const response = this.session.transmit(request, timeoutMs, true);
    // Some servers call an empty body compressed, which browsers forgive and k6 does not.
    if (response.error_code === UNDECODABLE && this.session.readUncompressed()) return this.session.transmit(request, timeoutMs, true);
    if (textOf(response).length > this.mostBytes) this.note(request, false);
    return response;
  }
}

/** @param {string} text @param {string[]} secrets @returns {string} */
function scrub(text, secrets) {
  // The longest go first, since one secret may hold another.
  for (const secret of secrets.filter(({ length }) => length >= 4).sort((a, b) => b.length - a.length)) {
    for (const spelling of [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)]) text = text.split(spelling).join('[redacted]');
  }
  return text;
}

/** @param {Answer} answer @param {string[]} secrets @returns {string} a clause, such as: answered 404: no such order */
function describe(answer, secrets) {
  if (answer.endless) return 'began a reply that did not end in time';
  if (answer.timedOut) return 'got no answer in time';
  const words = gist(scrub(answer.body || '', secrets));
  return (answer.status === 0 ? 'got no answer' : `answered ${answer.status}`) + (words ? `: ${words}` : '');
}

/** Go's client sends again only what is safe to repeat. @param {Response['request']} request @returns {boolean} */
const mayBeResent = ({ method, headers }) => /^(GET|HEAD|OPTIONS|TRACE)$/.test(method) || Object.keys(headers).some((name) => /^(x-)?idempotency-key$/i.test(name));
