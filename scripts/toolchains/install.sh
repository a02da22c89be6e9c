#!/usr/bin/env bash
# Usage: install.sh FOLDER
# Installs Go, Node, Python and Java from conda-forge, for the image. With FOLDER/bin on PATH, each
# program runs in the version that the repository pins: see shim.sh. It needs micromamba.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=${1:?name the folder to install into}
mkdir -p "$root/bin" "$root/lib"
cp "$(command -v micromamba)" "$root/lib/micromamba"
cp "$here/pins.sh" "$root/lib/"
install -m 0755 "$here/shim.sh" "$root/bin/shim"

# Downloads and the index are kept apart, and do not stay in the image.
MAMBA_ROOT_PREFIX=$(mktemp -d)
export MAMBA_ROOT_PREFIX
trap 'rm -rf "$MAMBA_ROOT_PREFIX"' EXIT

add() { # NAME PACKAGE...
  "$root/lib/micromamba" create --yes --quiet --prefix "$root/versions/$1" --override-channels --channel conda-forge "${@:2}"
}

add go go-nocgo=1.26
add nodejs nodejs=24
add python python=3.13 pip uv
add openjdk openjdk=21 maven

for program in go gofmt node npm npx corepack yarn pnpm python python3 pip pip3 uv uvx java javac jar mvn; do
  ln -sf shim "$root/bin/$program"
done
