# shellcheck shell=bash
# Reads the version that a repository pins, as a version (20, 3.12.4) or a conda range (>=3.10,<3.13).

# first prints the first group of the first line that matches.
first() { # FILE PATTERN
  [ -f "$1" ] || return 0
  head -c 1000000 "$1" | LC_ALL=C sed -En "1s/^\xEF\xBB\xBF//; s/\r//; s#$2.*#\\1#; T; p; q" || true
}

version='([0-9]+(\.[0-9]+){0,2})'

node_pins() { # FOLDER
  first "$1/.nvmrc" "^\s*v?$version"
  first "$1/.node-version" "^\s*v?$version"
  first "$1/.tool-versions" "^node[js]*\s+$version"
  first "$1/mise.toml" "^node\s*=\s*[\"']$version"
  [ -f "$1/package.json" ] || return 0
  # Of "^18.17 || ^20" the last is taken, and of a caret or an x the major version.
  tr -d '\r\n' <"$1/package.json" | sed -En 's/.*"(engines|volta)"\s*:\s*\{[^}]*"node"\s*:\s*"([^"]*\|\|)?\s*([^"]*)".*/\3\n/p' |
    sed -E 's/([<>=^~])\s+/\1/g; s/\.[x*]//g; s/^[v=]//; s/^\^([0-9]+).*/\1/; s/^~([0-9]+(\.[0-9]+)?).*/\1/; s/\s+([<>])/,\1/; s/\s.*//'
}

python_pins() { # FOLDER
  first "$1/.python-version" "^\s*$version"
  first "$1/.tool-versions" "^python\s+$version"
  first "$1/mise.toml" "^python\s*=\s*[\"']$version"
  first "$1/runtime.txt" "^python-$version"
  first "$1/Pipfile" "^python_version\s*=\s*[\"']$version"
  {
    first "$1/pyproject.toml" "^requires-python\s*=\s*[\"']([^\"']+)"
    first "$1/pyproject.toml" "^python\s*=\s*[\"']([^\"']+)"
  } | sed -E 's/\s//g; s/^\^/>=/; s/^==//; s/\.\*$//; s/,<4(\.0)*$//; s/^~([0-9]+\.[0-9]+).*/\1/'
}

# Java's are cut to the major version, since the rest differs between its distributions.
java_pins() { # FOLDER
  local file
  {
    first "$1/.java-version" "^[a-zA-Z-]*$version"
    first "$1/.tool-versions" "^java\s+[a-zA-Z-]*$version"
    first "$1/mise.toml" "^java\s*=\s*[\"'][a-zA-Z-]*$version"
    first "$1/.sdkmanrc" "^java\s*=\s*$version"
    first "$1/pom.xml" ".*<[a-z.]*java\.version>$version"
    first "$1/pom.xml" ".*<maven\.compiler\.[a-z]+>$version"
    for file in "$1"/build.gradle{,.kts}; do first "$file" ".*JavaLanguageVersion\.of\($version"; done
  } | sed -E 's/^1\.//; s/\..*//'
}

# pin_of prints the nearest pin from the working folder up to the checkout's top. A dependency's own
# package.json pins nothing.
pin_of() { # LANGUAGE
  local dir=${PWD%%/node_modules/*} pin
  while true; do
    pin=$("$1_pins" "$dir" | grep -E '^[<>=!~]*[0-9][0-9.,<>=!~*]*$' | sed -n 1p) || true
    if [[ -n $pin || -z $dir || -e $dir/.git ]]; then break; fi
    dir=${dir%/*}
  done
  echo "$pin"
}
