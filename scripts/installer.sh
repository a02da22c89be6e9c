# shellcheck shell=bash
# What install-tools.sh and install-heavy-tools.sh share. It moves to a scratch folder, so that
# nothing is written to the checkout.

tools=${XDG_DATA_HOME:-$HOME/.local/share}/loadgate/tools
links=$tools/bin # loadgate looks here for k6, and the Makefile puts it on PATH
if [ "$(id -u)" = 0 ] && [ -w /opt ]; then
  # Postgres refuses root, and the account that runs it instead cannot enter root's home.
  tools=/opt/loadgate/tools
fi
export PATH=$links:$PATH
umask 022

available() { command -v "$1" >/dev/null; }

link() { mkdir -p "$links" && ln -sf "$@" "$links/"; }

# Each from_ function returns non-zero when its means is absent or fails. They run as conditions,
# where set -e is off, so their steps are chained.

conda_into() { # PREFIX PACKAGE=VERSION...
  local client verb=create
  for client in micromamba mamba conda; do
    available "$client" || continue
    if [ -d "$1/conda-meta" ]; then verb=install; else rm -rf "$1"; fi
    "$client" "$verb" --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" && return
  done
  return 1
}

from_conda() { # PACKAGE=VERSION PROGRAM...
  local prefix=$tools/${1%%=*} program
  rm -rf "$prefix" && conda_into "$prefix" "$1" || return
  for program in "${@:2}"; do link "$prefix/bin/$program" || return; done
}

# The list is written last, so that an install that was cut short is made again.
npm_into() { # PREFIX PACKAGE@VERSION...
  rm -rf "$1" && mkdir -p "$1" &&
    npm install --prefix "$1" --save-exact --ignore-scripts --no-audit --no-fund "${@:2}" &&
    echo "${*:2}" >"$1/installed"
}

has_npm() { [ "$(cat "$1/installed" 2>/dev/null)" = "${*:2}" ]; } # PREFIX PACKAGE@VERSION...

from_brew() { # FORMULA PROGRAM...
  local program
  available brew && NONINTERACTIVE=1 brew install --quiet "$1" || return
  for program in "${@:2}"; do link "$(brew --prefix "$1")/bin/$program" || return; done
}

from_apt() { # PACKAGE...
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo -n "${as_root[@]}")
  available apt-get && "${as_root[@]}" true 2>/dev/null || return
  "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "$@"
}

ensure() { # FUNCTION-SUFFIX NAME REMARK
  "has_$1" && return
  echo "Installing $2. $3" >&2
  if "install_$1" </dev/null >"$scratch/log" 2>&1 && hash -r && "has_$1"; then
    echo "Installed $2." >&2
    return
  fi
  tail -n 20 "$scratch/log" >&2
  echo "Could not install $2. Install it and put it on PATH, or install micromamba or Homebrew, then try again." >&2
  exit 1
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
