#!/usr/bin/env bash
# Runs the program that it is named after, in the version that the repository pins. A version that the
# image lacks is downloaded into the cache, where the service finds it again after the build.
set -euo pipefail

program=${0##*/}
root=$(cd "${0%/*}/.." && pwd)
# shellcheck source=scripts/toolchains/pins.sh
source "$root/lib/pins.sh"

# is_default reports whether the image's own version will do for a pin such as 3.13 or >=3.9.
is_default() { # PACKAGE PIN
  local records=("$root/versions/$1/conda-meta/$1"-[0-9]*.json) version
  version=${records[0]##*/"$1"-} && version=${version%%-*}
  case $2 in
    '') ;;
    *[,\<\!~]*) return 1 ;;
    '>='*) printf '%s\n' "${2#>=}" "$version" | sort --version-sort --check=quiet ;;
    *) [[ $version. == "$2".* ]] ;;
  esac
}

# download falls back from 20.11.7 to the newest 20.11 and then 20, since not every release is
# packaged. Python keeps its minor version, because those are not compatible.
download() { # PACKAGE PIN PREFIX
  local pin=$2 spec shortest='^[0-9]+$' extra=()
  if [ "$1" = python ]; then shortest='^[0-9]+\.[0-9]+$' extra=(pip); fi
  while true; do
    if [[ $pin == [0-9]* ]]; then spec=$1=$pin; else spec=$1$pin; fi
    echo "Downloading $spec, which this repository pins." >&2
    rm -rf "$3"
    if "$root/lib/micromamba" create --yes --quiet --root-prefix "${3%/*}/downloads" --prefix "$3" \
      --override-channels --channel conda-forge "$spec" "${extra[@]}" >&2 </dev/null; then
      touch "$3/complete"
      return
    fi
    if [[ $pin != [0-9]*.* || $pin =~ $shortest ]]; then
      echo "Could not download $1 $2, which this repository pins. Only \`build\` has a network, so run $program there once." >&2
      return 1
    fi
    pin=${pin%.*}
  done
}

# use sets prefix to the package's installation, and puts it first on PATH.
use() { # PACKAGE PIN
  prefix=$root/versions/$1
  PATH=$prefix/bin:$PATH # Maven and uv are only here.
  if ! is_default "$1" "$2"; then
    local cache=${XDG_CACHE_HOME:-$HOME/.cache}/toolchains name=${2//</below}
    prefix=$cache/$1-${name//[^[:alnum:].]/_}
    if [ ! -e "$prefix/complete" ]; then
      mkdir -p "$cache"
      # Base and head may share the cache, and build at the same time.
      (flock 9 && { [ -e "$prefix/complete" ] || download "$1" "$2" "$prefix"; }) 9>"$cache/lock"
    fi
    PATH=$prefix/bin:$PATH
  fi
}

case $program in
  go | gofmt)
    # Go itself fetches the toolchain that go.mod asks for.
    use go ''
    export GOTOOLCHAIN=${GOTOOLCHAIN:-auto} CGO_ENABLED=${CGO_ENABLED:-1} CC=${CC:-gcc} CXX=${CXX:-g++}
    ;;
  node | npm | npx | corepack | yarn | pnpm)
    use nodejs "$(pin_of node)"
    # Corepack runs the Yarn or pnpm that package.json names. Both are on PATH already, which is read-only.
    if [ "$program ${1:-}" = 'corepack enable' ]; then exit; fi
    if [[ $program == yarn || $program == pnpm ]]; then set -- "$program" "$@" && program=corepack; fi
    ;;
  python | python3 | pip | pip3 | uv | uvx) use python "$(pin_of python)" ;;
  java | javac | jar | mvn)
    use openjdk "$(pin_of java)"
    export JAVA_HOME=$prefix/lib/jvm
    if [ ! -d "$JAVA_HOME" ]; then JAVA_HOME=$prefix; fi # as Java 8 is laid out
    ;;
esac
if [ -x "$prefix/bin/$program" ]; then exec "$prefix/bin/$program" "$@"; fi
exec "$root"/versions/*/bin/"$program" "$@"
