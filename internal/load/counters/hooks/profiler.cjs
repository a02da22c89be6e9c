// Profiles this process for loadgate. preload.cjs loads it once it is ordered.
'use strict';
const asyncHooks = require('async_hooks');
const channels = require('diagnostics_channel');
const { once } = require('events');
const fs = require('fs');
const inspector = require('inspector');
const { SourceMap } = require('module');
const { performance } = require('perf_hooks');
const url = require('url');
const { Worker } = require('worker_threads');

/**
 * A place in a script as V8 runs it, counted from 1. start and startColumn are its function's, and line
 * is 0 when only those are known.
 * @typedef {{file: string, name: string, start: number, startColumn: number, line: number, column: number}} Frame
 * @typedef {{kind: string, value: number, count: number, stack: Frame[]}} Sample  with the innermost frame first
 * @typedef {{functionName: string, url: string, lineNumber: number, columnNumber: number}} CallFrame
 */

const session = new inspector.Session();
const deepest = 48;
const hookCode = /^node:.*(async|promise)_hooks$/;

/** @param {string} method @param {object} [params] @returns {Promise<any>} */
function post(method, params) {
  return new Promise((resolve, reject) => session.post(method, params, (error, result) => (error ? reject(error) : resolve(result))));
}

/** @param {string | undefined} name @returns {string} */
function pathOf(name) {
  return name && name.startsWith('file://') ? url.fileURLToPath(name) : name || '';
}

/** @param {string} file @returns {boolean} whether it may be the service's own */
function mayBeOwn(file) {
  return file.startsWith('/') && !file.includes('/node_modules/') && !file.startsWith(__dirname);
}

/** @param {Function} above  the frame to start after @returns {Frame[]} */
function currentStack(above) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  try {
    Error.prepareStackTrace = (_, sites) => sites;
    Error.stackTraceLimit = deepest;
    Error.captureStackTrace(holder, above);
    return holder.stack.filter((site) => site.getFileName()).map((site) => ({
      file: pathOf(site.getFileName()), name: site.getFunctionName() || '(anonymous)',
      start: site.getEnclosingLineNumber(), startColumn: site.getEnclosingColumnNumber(),
      line: site.getLineNumber(), column: site.getColumnNumber(),
    }));
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/**
 * V8's profilers say which function called another, but not from which line. A worker interrupts this
 * thread for whole stacks, which do.
 */
class CallSites {
  /** @type {Map<string, Map<string, {frame: Frame, callee: string, count: number}>>} by the line on which the caller starts */
  seen = new Map();

  /** @returns {Promise<void>} */
  async start() {
    const look = () => this.add(currentStack(look));
    globalThis[Symbol.for('loadgate.look')] = look;
    const interrupter = `
      const session = new (require('inspector').Session)();
      session.connectToMainThread();
      setInterval(() => {}, 1000);
      const interrupt = () => session.post('Runtime.evaluate', { expression: "globalThis[Symbol.for('loadgate.look')]()", silent: true }, () => setTimeout(interrupt, 2));
      interrupt();
      require('worker_threads').parentPort.postMessage('on');`;
    this.worker = new Worker(interrupter, { eval: true, execArgv: [], env: {} });
    this.worker.on('error', () => {}).unref();
    await once(this.worker, 'message');
  }

  /** @param {Frame[]} stack @returns {void} */
  add(stack) {
    stack.forEach((frame, depth) => {
      if (!mayBeOwn(frame.file)) return;
      const caller = `${frame.file}:${frame.start}`;
      const callee = depth > 0 ? `${stack[depth - 1].file}:${stack[depth - 1].start}` : '';
      const sites = this.seen.get(caller) || this.seen.set(caller, new Map()).get(caller);
      const key = `${frame.line}:${frame.column} ${callee}`;
      (sites.get(key) || sites.set(key, { frame, callee, count: 0 }).get(key)).count++;
    });
  }

  /** @param {Frame} caller @param {Frame} [callee]  none for the caller's own work @returns {Frame} the caller, at its commonest such place */
  place(caller, callee) {
    const wanted = callee ? `${callee.file}:${callee.start}` : '';
    // A stack has a function start at its keyword and a profile at its parameters, a little further on.
    const sites = [...(this.seen.get(`${caller.file}:${caller.start}`) || []).values()]
      .filter(({ frame }) => frame.startColumn <= caller.startColumn && caller.startColumn - frame.startColumn <= frame.name.length + 'async function* '.length);
    const nearest = Math.max(...sites.map(({ frame }) => frame.startColumn));
    const [best] = sites.filter((site) => site.frame.startColumn === nearest && site.callee === wanted).sort((a, b) => b.count - a.count);
    return best ? { ...caller, line: best.frame.line, column: best.frame.column } : caller;
  }

  /** @param {CallFrame} callFrame @param {Frame[]} callers @returns {Frame[]} the stack with that call on top */
  push(callFrame, callers) {
    if (!callFrame.url) return callers; // V8's own functions count towards their caller.
    const frame = {
      file: pathOf(callFrame.url), name: callFrame.functionName || '(anonymous)',
      start: callFrame.lineNumber + 1, startColumn: callFrame.columnNumber + 1, line: 0, column: 0,
    };
    return callers.length ? [frame, this.place(callers[0], frame), ...callers.slice(1)] : [frame];
  }
}

/**
 * Charges the event loop's idle time to the code that a request goes on with when it ends. Idle time
 * holds no CPU time, and none spent queueing behind other requests.
 * @returns {() => Sample[]} ends the watch
 */
function watchWaits() {
  /** @typedef {{chargedUntil: number, answered: boolean}} Request */
  /** @type {Map<number, {request: Request, stack?: Frame[], since?: number}>} by async id */
  const pending = new Map();
  /** @type {WeakMap<object, Request>} */
  const requests = new WeakMap();
  /** @type {Map<string, Sample>} */
  const waits = new Map();
  // Node's own count of idle time loses a part whenever the profiler's signal wakes the loop.
  let [idle, idleSince, callbacks] = [0, performance.now(), 0];
  const mostPending = 200000;

  const onRequest = ({ response }) => {
    const request = { chargedUntil: idle, answered: false };
    requests.set(response, request);
    pending.set(asyncHooks.executionAsyncId(), { request });
  };
  const onAnswer = ({ response }) => Object.assign(requests.get(response) || {}, { answered: true });
  const init = (id) => {
    const { request } = pending.get(asyncHooks.executionAsyncId()) || {};
    if (!request || request.answered) return;
    if (pending.size > mostPending) pending.clear();
    const stack = currentStack(init).filter((frame) => frame.file !== __filename && !hookCode.test(frame.file));
    pending.set(id, { request, since: idle, stack: stack.some((frame) => mayBeOwn(frame.file)) ? stack : undefined });
  };
  const after = () => {
    callbacks = Math.max(callbacks - 1, 0);
    idleSince = performance.now();
  };
  const before = (id) => {
    if (callbacks++ === 0) idle += performance.now() - idleSince;
    const { request, stack, since } = pending.get(id) || {};
    if (!stack || request.answered) return;
    const waited = idle - Math.max(since, request.chargedUntil);
    if (waited <= 0) return;
    request.chargedUntil = idle;
    const key = stack.map((frame) => `${frame.file}:${frame.line}:${frame.column}`).join();
    const sample = waits.get(key) || waits.set(key, { kind: 'wait', value: 0, count: 0, stack }).get(key);
    sample.value += waited * 1e6;
    sample.count++;
  };
  // An error in an async hook ends the process.
  const safely = (callback) => (id) => {
    try {
      callback(id);
    } catch {}
  };
  const hook = asyncHooks.createHook({ init: safely(init), before: safely(before), after }).enable();
  const [starts, finishes] = ['request.start', 'response.finish'].map((name) => channels.channel(`http.server.${name}`));
  starts.subscribe(onRequest);
  finishes.subscribe(onAnswer);
  return () => {
    hook.disable();
    starts.unsubscribe(onRequest);
    finishes.unsubscribe(onAnswer);
    return [...waits.values()];
  };
}

/** @param {CallSites} sites @param {() => Promise<void>} run @returns {Promise<Sample[]>} */
async function profileTime(sites, run) {
  await post('Profiler.enable');
  await post('Profiler.setSamplingInterval', { interval: 500 });
  await post('Profiler.start');
  const endWatch = watchWaits();
  await run();
  const samples = endWatch();
  const { profile } = await post('Profiler.stop');
  const tick = ((profile.endTime - profile.startTime) * 1000) / profile.samples.length;
  const nodes = new Map(profile.nodes.map((node) => [node.id, node]));
  const visit = (node, callers) => {
    const { url: file, functionName } = node.callFrame;
    if (functionName === '(idle)' || functionName === '(program)' || hookCode.test(file)) return;
    const stack = sites.push(node.callFrame, callers);
    const [top = { file: '', name: functionName }, ...rest] = stack;
    const add = (frame, count) => count && samples.push({ kind: 'cpu', value: count * tick, count, stack: [frame, ...rest] });
    if (file && node.positionTicks) {
      // A line tells nothing in a script that a compiler has put on one.
      node.positionTicks.forEach(({ line, ticks }) => add(line === top.start ? sites.place(top) : { ...top, line }, ticks));
    } else {
      add(sites.place(top), node.hitCount);
    }
    (node.children || []).forEach((id) => visit(nodes.get(id), stack));
  };
  visit(profile.nodes[0], []);
  return samples;
}

/** @param {CallSites} sites @param {() => Promise<void>} run @returns {Promise<Sample[]>} */
async function profileMemory(sites, run) {
  // The heap profiler misses a function that was inlined. Counting calls undoes all such optimization.
  await post('Profiler.enable');
  await post('Profiler.startPreciseCoverage', { callCount: true });
  await post('HeapProfiler.enable');
  await post('HeapProfiler.startSampling', { samplingInterval: 512 });
  const outsideBefore = process.memoryUsage().arrayBuffers;
  await run();
  const { profile } = await post('HeapProfiler.stopSampling'); // It collects the garbage first.
  const counts = new Map();
  profile.samples.forEach(({ nodeId }) => counts.set(nodeId, (counts.get(nodeId) || 0) + 1));
  const samples = [];
  const visit = (node, callers) => {
    const stack = sites.push(node.callFrame, callers);
    if (node.selfSize && stack.length) samples.push({ kind: 'inuse_space', value: node.selfSize, count: counts.get(node.id) || 1, stack });
    node.children.forEach((child) => visit(child, stack));
  };
  visit(profile.head, []);
  // A Buffer's bytes lie outside the heap, which holds only its handle.
  const handles = samples.filter(({ stack }) => /^node:.*buffer$/.test(stack[0].file) && /^(FastBuffer|createUnsafeBuffer|alloc)$/.test(stack[0].name));
  const share = Math.max(process.memoryUsage().arrayBuffers - outsideBefore, 0) / handles.reduce((sum, { value }) => sum + value, 0);
  handles.forEach((sample) => (sample.value += sample.value * share));
  return samples;
}

/** @returns {Promise<(frame: Frame) => object>} puts a frame in the terms of the source that its script was compiled from */
async function sourceFinder() {
  const scripts = new Map();
  session.on('Debugger.scriptParsed', ({ params }) => params.sourceMapURL && scripts.set(pathOf(params.url), params));
  await post('Debugger.enable');
  const maps = new Map();
  const load = (file) => {
    try {
      const { sourceMapURL, scriptId } = scripts.get(file);
      const inline = sourceMapURL.startsWith('data:');
      const address = new URL(inline ? '' : sourceMapURL, url.pathToFileURL(file));
      const payload = JSON.parse(inline ? Buffer.from(sourceMapURL.split(',')[1], 'base64') : fs.readFileSync(address));
      const root = payload.sourceRoot ? payload.sourceRoot.replace(/\/?$/, '/') : '';
      let text = '';
      session.post('Debugger.getScriptSource', { scriptId }, (_, result) => (text = result.scriptSource));
      return { map: new SourceMap(payload), lines: text.split('\n'), resolve: (source) => pathOf(new URL(root + source, address).href) };
    } catch {
      return undefined;
    }
  };
  return ({ file, name, start, startColumn, line, column }) => {
    if (!maps.has(file)) maps.set(file, mayBeOwn(file) && scripts.has(file) ? load(file) : undefined);
    const compiled = maps.get(file);
    if (!compiled) return { file, function: name, line, start };
    const find = (row, at) => compiled.map.findEntry(row - 1, at ? at - 1 : Math.max((compiled.lines[row - 1] || '').search(/\S/), 0));
    const [first, here] = [find(start, startColumn), line ? find(line, column) : {}];
    const source = here.originalSource || first.originalSource;
    return { file: source ? compiled.resolve(source) : '', function: name, line: here.originalLine + 1 || 0, start: first.originalLine + 1 || 0 };
  };
}

/** @param {string} order @param {string} name  of the answer's files @returns {Promise<void>} */
module.exports = async function obey(order, name) {
  const started = () => fs.writeFileSync(`${name}.on`, '');
  const run = async () => {
    started();
    while (fs.existsSync(order)) await new Promise((resolve) => setTimeout(resolve, 10));
  };
  const answer = { runtime: 'Node' };
  const sites = new CallSites();
  try {
    const profile = fs.readFileSync(order, 'utf8') === 'memory' ? profileMemory : profileTime;
    session.connect();
    await sites.start();
    const samples = await profile(sites, run);
    await sites.worker.terminate();
    const inSource = await sourceFinder();
    answer.samples = samples
      .filter(({ stack }) => !stack.some((frame) => frame.file === __filename))
      .map((sample) => ({ ...sample, value: Math.round(sample.value), stack: sample.stack.map(inSource) }));
  } catch (error) {
    answer.error = String(error);
    started();
  }
  session.disconnect();
  if (sites.worker) sites.worker.terminate();
  fs.writeFileSync(`${name}.part`, JSON.stringify(answer));
  fs.renameSync(`${name}.part`, `${name}.json`);
};
