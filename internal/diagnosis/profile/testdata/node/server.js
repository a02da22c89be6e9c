'use strict';
const cluster = require('cluster');
const crypto = require('crypto');
const http = require('http');
const { setTimeout: sleep } = require('timers/promises');

const kept = [];

/** @returns {Promise<void>} */
async function price() {
  crypto.pbkdf2Sync('a', 'b', 20000, 32, 'sha256'); // cpu
  await sleep(20); // wait
  kept.push(Buffer.alloc(2000000, 1)); // inuse_space
  kept.splice(300);
}

if (cluster.isPrimary) {
  cluster.fork();
} else {
  http.createServer(async (request, response) => {
    if (process.env.FAULT) await price();
    response.end('ok');
  }).listen(process.env.PORT, '127.0.0.1');
}
