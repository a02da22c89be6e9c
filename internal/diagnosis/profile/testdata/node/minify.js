// Writes server.js onto one line with a source map, as tsx and bundlers do.
'use strict';
const fs = require('fs');

/** @param {number} number  not negative @returns {string} its base64 VLQ */
function vlq(number) {
  const digits = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
  let text = '';
  let rest = number * 2;
  for (; rest >= 32; rest >>= 5) text += digits[32 + (rest & 31)];
  return text + digits[rest];
}

const lines = fs.readFileSync('server.js', 'utf8').split('\n').map((line) => `${line.split('//')[0]} `);
const mappings = lines.map((_, i) => (i ? `${vlq(lines[i - 1].length)}ACA` : 'AAAA')).join();
fs.mkdirSync('dist', { recursive: true });
fs.writeFileSync('dist/out.js', `${lines.join('')}\n//# sourceMappingURL=out.js.map\n`);
fs.writeFileSync('dist/out.js.map', JSON.stringify({ version: 3, sources: ['../server.js'], names: [], mappings }));
