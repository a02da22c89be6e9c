#!/usr/bin/env bash
# Usage: check-image.sh IMAGE
# Checks that the image's programs run, not as root, and that a sandbox starts under the options
# of compose.yaml.
set -euo pipefail

docker run --rm --network none --cap-drop ALL --security-opt no-new-privileges:true \
  --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined \
  --entrypoint sh "${1:?name the image}" -euxc '
    id -u | grep -vx 0
    loadgate version
    git --version
    k6 version
    go version
    node --version
    python --version
    mvn --version
    /usr/sbin/mariadbd --version
    command -v mariadb-install-db
    bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev true'
