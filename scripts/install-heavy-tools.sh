#!/usr/bin/env bash
# Usage: eval "$(install-heavy-tools.sh)"
# Installs what the heavy tests need and the machine lacks, and prints the variables that lead
# them to it. It asks nothing, and writes nothing to the checkout.
set -euo pipefail

# Each entry is PROGRAM:PACKAGE, from conda-forge.
PROGRAMS=(
  actionlint:actionlint=1.7
  docker-compose:docker-compose=5
  etcd:etcd=3
  micromamba:micromamba
  helm:kubernetes-helm=4.2
  kube-apiserver:kubernetes-server=1.34
  opensearch:opensearch=3.5
  prometheus:prometheus=2
  shellcheck:shellcheck=0.11
)
NPM_PACKAGES=(
  @modelcontextprotocol/sdk@1.32.3
  @octokit/openapi@24.0.0
  @octokit/webhooks-examples@7.6.1
  playwright-core@1.66.1
)

# shellcheck source=scripts/installer.sh
source "$(dirname "${BASH_SOURCE[0]}")/installer.sh"

# Last on PATH, so that the Java and OpenSSL that come along hide nothing of the machine's.
heavy=$tools/heavy
PATH=$PATH:$heavy/bin
npm_prefix=$tools/npm

missing_packages() {
  local entry
  for entry in "${PROGRAMS[@]}"; do available "${entry%%:*}" || echo "${entry#*:}"; done
}

has_programs() { [ -z "$(missing_packages)" ]; }

install_programs() {
  local packages
  read -ra packages <<<"$(missing_packages | xargs)"
  conda_into "$heavy" "${packages[@]}"
}

has_chromium() { available chromium; }

install_chromium() { from_apt chromium fonts-dejavu-core; }

has_npm_packages() { has_npm "$npm_prefix" "${NPM_PACKAGES[@]}"; }

install_npm_packages() { npm_into "$npm_prefix" "${NPM_PACKAGES[@]}"; }

ensure chromium Chromium "The pages are tested in it."
ensure programs "$(missing_packages | xargs)" "This can take a few minutes."
ensure npm_packages "${NPM_PACKAGES[*]}" "They come from npm."

printf 'export PATH=%q\n' "$PATH"
printf 'export LOADGATE_TEST_NODE_MODULES=%q\n' "$npm_prefix/node_modules"
if [ "$(command -v opensearch)" = "$heavy/bin/opensearch" ]; then
  # The machine's own Java may be too old for it.
  printf 'export OPENSEARCH_JAVA_HOME=%q\n' "$heavy/lib/jvm"
fi
