#!/usr/bin/env bash
# Usage: action.sh fetch|install|run|conclude
# The steps of action.yml, which sets the ACTION_ variables.
set -euo pipefail

# GitHub drops a summary of more than 1 MiB.
SUMMARY_BYTES=1000000

fail() {
  local message=${1//%/%25}
  echo "::error title=loadgate::${message//[$'\r\n']/ }" >&2
  exit "${2:-2}"
}

output() { echo "$1=$2" >>"$GITHUB_OUTPUT"; }

# The token goes in git's environment, so that it is in no argument list or file.
fetch_from_origin() (
  if [ -n "$ACTION_TOKEN" ]; then
    local key=http.$GITHUB_SERVER_URL/.extraheader n=${GIT_CONFIG_COUNT:-0} basic
    basic=$(printf 'x-access-token:%s' "$ACTION_TOKEN" | base64 | tr -d '\n')
    # The empty value drops the header that a checkout may have left, since GitHub refuses two.
    export "GIT_CONFIG_KEY_$n=$key" "GIT_CONFIG_VALUE_$n=" GIT_CONFIG_COUNT=$((n + 2)) \
      "GIT_CONFIG_KEY_$((n + 1))=$key" "GIT_CONFIG_VALUE_$((n + 1))=Authorization: basic $basic"
  fi
  GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --no-recurse-submodules "$@"
)

commit_of() { git rev-parse --quiet --verify --end-of-options "$1^{commit}"; }

# A fork's commit and a tag are on no branch of origin, so they are fetched by name.
resolve() {
  if [[ $1 != HEAD* ]] && commit_of "refs/remotes/origin/$1"; then return; fi
  commit_of "$1" || { [[ $1 != *[:*]* ]] && fetch_from_origin -- origin "$1" && commit_of FETCH_HEAD; }
}

# In a container job another user owns the workspace, so git refuses it (safe.directory). It does not
# refuse a repository that is named outright.
enter_repository() {
  cd -- "$ACTION_REPO" || return
  until [[ -e .git || $PWD == / ]]; do cd ..; done
  export GIT_DIR=$PWD/.git GIT_WORK_TREE=$PWD
  git rev-parse --git-dir >/dev/null
}

# databases_of prints the tools that a commit's config asks for or, with no config, the files that a search reads.
databases_of() { # COMMIT
  local config yes="[\"']?[[:space:]]*:[[:space:]]*[\"']?(true|yes|on)"
  # Without its zero bytes, UTF-16 reads as ASCII.
  if config=$(git show "$1:.loadgate.yml" 2>/dev/null | LC_ALL=C tr -cd '[:print:]\n' | sed -E 's/(^| )#.*//'); then
    if grep -qiE "(^|[^a-z_])mysql$yes" <<<"$config"; then echo mysql; fi
    if grep -qiE "(^|[^a-z_])postgres$yes" <<<"$config"; then echo postgres; fi
    if grep -q redis-server <<<"$config"; then echo redis; fi
  else
    local says=('*compose*.y*ml' '.github/workflows/*' '*go.mod' '*package.json' '*requirements*.txt' '*pyproject.toml' '*Pipfile'
      '*pom.xml' '*build.gradle*' '*Cargo.toml' '*Gemfile' '*.env.example' '*.env.sample')
    if git grep -qiE 'mysql|mariadb' "$1" -- "${says[@]}"; then echo mysql; fi
    if git grep -qiE "postgres|postgis|pgvector|psycopg|asyncpg|jackc/pgx|lib/pq|[\"']pg[\"']" "$1" -- "${says[@]}"; then echo postgres; fi
    if git grep -qiE 'redis|valkey' "$1" -- "${says[@]}"; then echo redis; fi
  fi
}

fetch() {
  [[ $ACTION_STRICT =~ ^(true|True|TRUE|false|False|FALSE)?$ ]] || fail "The input strict must be true or false."
  if [ "$GITHUB_EVENT_NAME" = pull_request_target ]; then
    fail "Under pull_request_target a fork's code would run with this repository's secrets. Use the pull_request event."
  fi
  enter_repository || fail "There is no git repository in $ACTION_REPO. Run actions/checkout first."
  # The merge base can be any number of commits back.
  local from=(origin '+refs/heads/*:refs/remotes/origin/*') base head
  if [ "$(git rev-parse --is-shallow-repository)" = true ]; then from=(--unshallow "${from[@]}"); fi
  fetch_from_origin "${from[@]}" || fail "Could not fetch the history. The token needs the permission contents: read."

  # The first push of a branch has zeros for the commit before it.
  if [[ $ACTION_BASE =~ ^0*$ ]]; then ACTION_BASE=$ACTION_DEFAULT_BRANCH; fi
  [ -n "$ACTION_BASE" ] || fail "This event has no base. Set the input base."
  base=$(resolve "${ACTION_BASE#refs/heads/}") || fail "The base $ACTION_BASE is no branch, tag or commit of this repository."
  head=$(resolve "$ACTION_HEAD") || fail "The head $ACTION_HEAD is no branch, tag or commit of this repository."
  output base "$base"
  output head "$head"
  git cat-file -e "$base:.loadgate.yml" 2>/dev/null || git cat-file -e "$head:.loadgate.yml" 2>/dev/null || output guesses true
  output databases "$({ databases_of "$base" && databases_of "$head"; } | sort -u | xargs)"
}

install() {
  local program tools
  if ! program=$(command -v loadgate); then
    command -v go >/dev/null || fail "Neither loadgate nor Go is on PATH. Run actions/setup-go first."
    program=$RUNNER_TEMP/loadgate
    # The job's Go stays as it is, since the service may be built with it.
    (cd "$GITHUB_ACTION_PATH" && CGO_ENABLED=1 GOTOOLCHAIN=auto GOWORK=off GOFLAGS=-buildvcs=false go build -o "$program" ./cmd/loadgate)
  fi
  read -ra tools <<<"k6 $ACTION_DATABASES"
  bash "$GITHUB_ACTION_PATH/scripts/install-tools.sh" "${tools[@]}"
  # A guessed service runs on a private network wherever one can be had.
  if [ "$ACTION_GUESSES" = true ]; then bash "$GITHUB_ACTION_PATH/scripts/install-tools.sh" bubblewrap || true; fi
  output program "$program"
}

summarize() { # REPORT
  if [ ! -s "$1" ]; then
    echo "loadgate ended without a report. The step's log says why."
  elif (($(wc -c <"$1") > SUMMARY_BYTES)); then
    echo "The report is cut to fit. The step's output \`report\` names the whole file."
    echo
    head -c "$SUMMARY_BYTES" "$1" | LC_ALL=C sed '$d'
  else
    cat "$1"
  fi
}

run() {
  local report code=0 resume
  report=$(mktemp -d "$RUNNER_TEMP/loadgate-XXXXXXXX")/report.md
  # The log quotes the service, whose words the runner must not take for workflow commands.
  resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$resume"
  PR_NUMBER=${PR_NUMBER:-$ACTION_NUMBER} "$ACTION_PROGRAM" run --repo="$ACTION_REPO" --base="$ACTION_BASE" --head="$ACTION_HEAD" \
    --intent="$ACTION_INTENT" --format=markdown 2>&1 >"$report" | tee "$report.log" || code=$?
  printf '\n::%s::\n' "$resume"

  summarize "$report" >>"$GITHUB_STEP_SUMMARY"
  output exit-code "$code"
  output report "$report"
  output id "$(sed -n '/^run: /{s///p;q;}' "$report.log")"
}

# A fork's job has a token that only reads, so its report stays in the job summary.
comment() {
  if [[ -z $ACTION_NUMBER || -z $ACTION_RUN ]] ||
    GITHUB_TOKEN=$ACTION_TOKEN "$ACTION_PROGRAM" comment --pull="$ACTION_NUMBER" --head="$ACTION_PULL_HEAD" -- "$ACTION_RUN"; then
    return
  elif [ "$ACTION_PULL_FROM" != "$GITHUB_REPOSITORY" ]; then
    echo "::notice title=loadgate::A fork's job may not comment. The report is in the job summary."
  else
    echo "::warning title=loadgate::Could not comment, which needs the permission pull-requests: write. The report is in the job summary."
  fi
}

# rulings prints the report's caused_by_head and the policy that the run read from base, as key:value lines.
rulings() {
  "$ACTION_PROGRAM" runs show --format=json -- "$ACTION_RUN" |
    sed -n -e '/^    "caused_by_head"/p' -e '/^    "policy": {$/,/^    }/p' | tr -d ' ",'
}

conclude() {
  local ruled problem blocks=true
  comment
  [ "$ACTION_CODE" != 0 ] || return 0
  ruled=$(rulings) || ruled=
  if [ "$ACTION_CODE" = 1 ]; then
    problem="Head regressed. See the job summary."
  elif [ "$ACTION_CODE" != 3 ]; then
    problem="The run ended in an error. See the job summary and the run's log."
  elif [[ $ruled == *caused_by_head:true* ]]; then
    problem="Head's own change made the run inconclusive. See the job summary."
  else
    problem="The run is inconclusive, which is not a pass. See the job summary."
    [[ $ACTION_STRICT == [tT]* || (-z $ACTION_STRICT && $ruled == *strict:true*) ]] || blocks=false
  fi
  if [[ $blocks == true && $ruled != *gate:false* ]]; then fail "$problem" "$ACTION_CODE"; fi
  echo "::warning title=loadgate::$problem"
}

case ${1:-} in
  fetch) fetch ;;
  install) install ;;
  run) run ;;
  conclude) conclude ;;
  *) fail "Usage: action.sh fetch|install|run|conclude" ;;
esac
