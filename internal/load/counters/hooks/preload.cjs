// Loaded by loadgate before the service, to log SQLite's statements and to profile, each only when told to.
// It knows better-sqlite3, sqlite3 and node:sqlite, whose Statement classes have the same methods.
'use strict';
const fs = require('fs');

const logPath = process.env.LOADGATE_STATEMENT_LOG;
const profileDir = process.env.LOADGATE_PROFILE_DIR;
/** @type {WeakMap<object, unknown[]>} the values that a statement's bind() was given */
const bound = new WeakMap();
let checkedAt = 0;
let logExists = false;

/** @returns {boolean} */
function counting() {
  if (Date.now() - checkedAt > 40) {
    checkedAt = Date.now();
    logExists = fs.existsSync(logPath);
  }
  return logExists;
}

/** @param {unknown} value @returns {object[]} the log's form of each value that it holds */
function argsOf(value) {
  if (typeof value === 'function') return [];
  if (value === null || value === undefined) return [{}];
  if (typeof value === 'string') return [{ text: value }];
  if (Array.isArray(value)) return value.flatMap(argsOf);
  if (value instanceof Uint8Array) return [{ blob: Buffer.from(value).toString('base64') }];
  if (typeof value !== 'object' || value instanceof Date) return [{ number: Number(value) }];
  return Object.entries(value).map(([key, named]) => ({ name: key.replace(/^[:@$]?\d*/, ''), ...argsOf(named)[0] }));
}

/** @param {string} sql @param {unknown[]} values @param {boolean} first @returns {void} */
function log(sql, values, first) {
  const descriptor = fs.openSync(logPath, fs.constants.O_WRONLY | fs.constants.O_APPEND);
  try {
    fs.writeSync(descriptor, `${JSON.stringify({ sql, args: argsOf(values), first })}\n`);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** @param {() => void} work  whose failure must not reach the service @returns {void} */
function quietly(work) {
  try {
    work();
  } catch {}
}

/** @param {object} prototype @param {string} method @param {(self: any, args: any[]) => void} observe @returns {void} */
function before(prototype, method, observe) {
  const plain = prototype[method];
  if (typeof plain !== 'function') return;
  prototype[method] = function (...args) {
    quietly(() => observe(this, args));
    return plain.apply(this, args);
  };
}

/** @param {Function} Database @param {Function} Statement @returns {void} */
function hook(Database, Statement) {
  if (!Database.prototype.exec || !Statement.prototype.all) return;
  before(Database.prototype, 'exec', (_, [sql]) => counting() && log(sql, [], false));
  before(Statement.prototype, 'bind', (statement, args) => bound.set(statement, args));
  for (const method of ['run', 'get', 'all', 'each', 'iterate']) {
    before(Statement.prototype, method, (statement, args) => {
      if (!counting()) return;
      const values = argsOf(args).length > 0 ? args : bound.get(statement) || [];
      log(statement.source || statement.sql || statement.sourceSQL, values, method === 'get');
    });
  }
}

/** @returns {void} */
function hookSQLite() {
  // Native addons are caught as they load, which holds for require, import and bundlers alike.
  const dlopen = process.dlopen;
  process.dlopen = function (addon, ...rest) {
    const result = dlopen.call(this, addon, ...rest);
    quietly(() => hook(addon.exports.Database, addon.exports.Statement));
    return result;
  };

  // Loading node:sqlite warns that it is experimental, which a service that never uses it should not print.
  const emitWarning = process.emitWarning;
  process.emitWarning = () => {};
  quietly(() => {
    const { DatabaseSync, StatementSync } = require('node:sqlite');
    hook(DatabaseSync, StatementSync);
  });
  process.emitWarning = emitWarning;
}

/** @param {string} dir @returns {void} */
function awaitProfileOrder(dir) {
  const [order, name] = [`${dir}/order`, `${dir}/${process.pid}`];
  const timer = setInterval(() => quietly(() => {
    if (!fs.existsSync(order)) return;
    clearInterval(timer);
    fs.writeFileSync(`${name}.part`, '');
    require('./profiler.cjs')(order, name).catch(() => {});
  }), 100).unref();
}

if (logPath) hookSQLite();
if (profileDir && require('worker_threads').isMainThread) awaitProfileOrder(profileDir);
