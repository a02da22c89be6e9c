#!/usr/bin/env bash
# shellcheck disable=SC2329 # ensure calls them
# Usage: lint-js.sh
# Type-checks and lints the JavaScript that k6 runs. It installs its tools outside the checkout.
set -euo pipefail

# The types follow the k6 that install-tools.sh installs.
NPM_PACKAGES=(typescript@7.1.2 @types/k6@1.2.0 oxlint@1.100.0)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
runtime=internal/load/traffic/runtime
harness=internal/load/rounds/harness.js

# shellcheck source=scripts/installer.sh
source "$root/scripts/installer.sh"

npm_prefix=$tools/npm-lint
has_linters() { has_npm "$npm_prefix" "${NPM_PACKAGES[@]}"; }
install_linters() { npm_into "$npm_prefix" "${NPM_PACKAGES[@]}"; }
ensure linters "${NPM_PACKAGES[*]}" "They come from npm."

# The runtime's files share one scope, so they are checked as the one module that script.go makes of
# them, in its order. Each of its two entry points gets a name. The file "origins" has the source of each line.
assemble() {
  local files
  files=$(grep -E '^\s+\w+Files += ' "$root/internal/load/traffic/script.go" | grep -oE '\w+\.js')
  # shellcheck disable=SC2086 # One name a word.
  (cd "$root/$runtime" && awk -v folder="$runtime" -v origins="$scratch/origins" '
    { sub(/^export default function/, "export function " substr(FILENAME, 1, length(FILENAME) - 3)); print }
    { print folder "/" FILENAME ":" FNR >origins }' $files)
  echo '/** @type {Plan} */ const PLAN = JSON.parse("");'
  echo '/** @type {Object<string, (call: object) => Response | Response[]>} */ const FUNCTIONS = {};'
}

# Rewrites "traffic.js(12,3)" and "traffic.js:12:3" as the line of the runtime's own file.
locate() {
  awk -v harness="$harness" 'NR == FNR { origin[NR] = $0; next }
    match($0, /^traffic\.js[(:][0-9]+[,:][0-9]+\)?/) { $0 = origin[substr($0, 12) + 0] substr($0, RLENGTH + 1) }
    { sub(/^harness\.js/, harness); print }' origins -
}

assemble >traffic.js
cp "$root/$harness" harness.js
ln -s "$npm_prefix/node_modules" node_modules
echo "declare const console: {log(line: string): void; warn(line: string): void};" >k6.d.ts
cat >tsconfig.json <<'JSON'
{
  "compilerOptions": {
    "checkJs": true, "noEmit": true, "target": "es2022", "lib": ["es2022"], "module": "preserve", "types": ["k6"],
    "strict": false, "strictFunctionTypes": true, "noImplicitThis": true, "noUnusedLocals": true, "noImplicitReturns": true
  },
  "files": ["k6.d.ts", "traffic.js", "harness.js"]
}
JSON

status=0
node_modules/.bin/tsc --pretty false | locate || status=1
# The runtime strips control characters from headers on purpose, and tsc has looked for unused names.
node_modules/.bin/oxlint --format unix --deny-warnings --deny correctness --deny eqeqeq --allow no-control-regex \
  --allow no-unused-vars --allow no-new-array traffic.js harness.js | locate || status=1
exit "$status"
