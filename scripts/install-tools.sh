#!/usr/bin/env bash
# Usage: install-tools.sh TOOL...    where TOOL is k6, postgres, mysql, redis, bubblewrap or golangci-lint
# Installs those that are missing, by the first means that works. It asks nothing, and writes
# nothing to the checkout.
set -euo pipefail

K6_VERSION=1.2.3
K6_RELEASES=${K6_RELEASES:-https://github.com/grafana/k6/releases/download}
LINTER_VERSION=2.12.2

# shellcheck source=scripts/installer.sh
source "$(dirname "${BASH_SOURCE[0]}")/installer.sh"

has_k6() { "${LOADGATE_K6:-k6}" version 2>/dev/null | grep -E '^k6[^ ]* v[1-9]' >/dev/null; }

has_redis() { redis-server --version >/dev/null 2>&1; }

# Only Linux has a sandbox.
has_bubblewrap() { [ "$(uname -s)" != Linux ] || bwrap --version >/dev/null 2>&1; }

# Only version 2 has fmt.
has_linter() { golangci-lint fmt --help >/dev/null 2>&1; }

has_postgres() {
  local initdb
  for initdb in "$(command -v initdb)" /usr/lib/postgresql/*/bin/initdb /usr/pgsql-*/bin/initdb \
    {/opt/homebrew,/usr/local,/home/linuxbrew/.linuxbrew}/opt/postgresql*/bin/initdb; do
    "$(dirname "$initdb")/postgres" --version >/dev/null 2>&1 && return
  done
  return 1
}

# Without root, the same packages can be unpacked into a folder of the user's.
postgres_from_unpacked_debs() {
  local prefix=$tools/postgresql-debs package program
  local apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/apt" -o Debug::NoLocking=1)
  available apt-get && mkdir -p "$scratch/lists/partial" "$scratch/apt/archives/partial" "$prefix" "$links" || return
  "${apt[@]}" update && "${apt[@]}" install --yes --download-only --no-install-recommends postgresql || return
  for package in "$scratch"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$prefix" || return; done
  local libraries=("$prefix"/usr/lib/*-linux-*)
  for program in "$prefix"/usr/lib/postgresql/*/bin/{initdb,postgres,pg_ctl}; do
    rm -f "$links/${program##*/}"
    printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' "${libraries[0]}" "$program" >"$links/${program##*/}" &&
      chmod +x "$links/${program##*/}" || return
  done
}

# A server counts only with the means to make its data folder.
has_mysql() {
  local PATH=$PATH:/usr/sbin:/usr/libexec
  { mariadbd --version && available mariadb-install-db; } >/dev/null 2>&1 ||
    mysqld --version 2>/dev/null | grep -v MariaDB >/dev/null
}

download() { # URL FILE
  if available curl; then curl --fail --silent --show-error --location --output "$2" "$1"; else wget --quiet -O "$2" "$1"; fi
}

sha256() { if available sha256sum; then sha256sum "$1"; else shasum -a 256 "$1"; fi | cut -d' ' -f1; }

k6_from_release() {
  local name=k6-v$K6_VERSION platform archive
  case $(uname -sm) in
    'Linux x86_64') platform=linux-amd64 archive=tar.gz ;;
    'Linux aarch64') platform=linux-arm64 archive=tar.gz ;;
    'Darwin x86_64') platform=macos-amd64 archive=zip ;;
    'Darwin arm64') platform=macos-arm64 archive=zip ;;
    *) return 1 ;;
  esac
  archive=$name-$platform.$archive
  download "$K6_RELEASES/v$K6_VERSION/$archive" "$scratch/$archive" &&
    download "$K6_RELEASES/v$K6_VERSION/$name-checksums.txt" "$scratch/checksums" || return
  if ! grep -qE "^$(sha256 "$scratch/$archive") +\*?$archive\$" "$scratch/checksums"; then
    echo "$archive does not match its published checksum." >&2
    return 1
  fi
  mkdir -p "$tools" && tar -xf "$scratch/$archive" -C "$tools" && link "$tools/$name-$platform/k6"
}

linter_from_source() {
  GOBIN=$tools/go go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$LINTER_VERSION" &&
    link "$tools/go/golangci-lint"
}

install_k6() {
  from_conda "k6=$K6_VERSION" k6 || from_brew k6 k6 || k6_from_release
}

install_postgres() {
  from_conda postgresql initdb postgres pg_ctl || from_brew postgresql@17 initdb postgres pg_ctl ||
    from_apt postgresql || postgres_from_unpacked_debs
}

# Debian's -core packages hold the programs alone, and start no server of their own.
install_mysql() {
  from_apt mariadb-server-core mariadb-client-core || from_brew mariadb mariadbd mariadb-install-db mariadb ||
    { from_conda mysql-server mysqld && from_conda mysql-client mysql; }
}

install_redis() {
  from_conda redis-server redis-server || from_brew redis redis-server || from_apt redis-server
}

install_bubblewrap() {
  from_apt bubblewrap || from_conda bubblewrap bwrap || from_brew bubblewrap bwrap
}

install_linter() {
  from_conda "golangci-lint=$LINTER_VERSION" golangci-lint || from_brew golangci-lint golangci-lint || linter_from_source
}

if [ -n "${LOADGATE_K6:-}" ] && [[ " $* " = *" k6 "* ]] && ! has_k6; then
  echo "LOADGATE_K6 does not name k6 1.0 or later by its full path. Correct it or unset it." >&2
  exit 1
fi
for tool in "$@"; do
  case $tool in
    k6) ensure k6 k6 "It is a separate program from Grafana Labs, under the AGPL-3.0." ;;
    postgres) ensure postgres Postgres "loadgate starts its own throwaway servers with it." ;;
    mysql) ensure mysql "MariaDB or MySQL" "It is a separate program under the GPL-2.0, for services with mysql: true." ;;
    redis) ensure redis Redis "It is a separate program under its own licence, for services that name redis-server under needs." ;;
    bubblewrap) ensure bubblewrap bubblewrap "The server runs pull requests' code in it." ;;
    golangci-lint) ensure linter golangci-lint "This can take a few minutes." ;;
    *)
      echo "Unknown tool $tool; expected k6, postgres, mysql, redis, bubblewrap or golangci-lint." >&2
      exit 2
      ;;
  esac
done
