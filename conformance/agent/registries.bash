# shellcheck shell=bash
# Loaded in place of the harness: a host with a route to a Python index at https://web.test/simple,
# which has `greeter`, and an npm registry at https://other.test/npm, which has `shout`. Both are
# servers of network/world.bash. `sbx` runs on that host, and so does `on_host COMMAND...`.

# shellcheck source=conformance/lib/harness.bash
source "${BASH_SOURCE[0]%/*}/../lib/harness.bash"
# shellcheck source=conformance/network/world.bash
source "${BASH_SOURCE[0]%/*}/../network/world.bash"

PROFILE=standard

# For `allow`, and the flags of `try` that point pip and npm there.
# shellcheck disable=SC2034 # for the tests
REGISTRIES=web.test,other.test
# shellcheck disable=SC2034
REGISTRY_FLAGS=(--ro "$WORLD/certificate.pem:/run/certificate.pem"
    -e PIP_INDEX_URL=https://web.test/simple -e PIP_CERT=/run/certificate.pem
    -e PIP_DISABLE_PIP_VERSION_CHECK=1
    -e npm_config_registry=https://other.test/npm/ -e npm_config_cafile=/run/certificate.pem
    -e npm_config_audit=false -e npm_config_update_notifier=false)

publish_npm_package() {
    local manifest='{"name": "shout", "version": "1.0.0", "bin": {"shout": "cli.js"}}'
    mkdir -p package www/npm
    echo "$manifest" >package/package.json
    echo 'module.exports = (text) => text.toUpperCase();' >package/index.js
    printf '%s\n' '#!/usr/bin/env node' 'console.log(require(".")(process.argv[2]));' >package/cli.js
    tar -czf www/npm/shout-1.0.0.tgz package
    jq --arg sum "sha512-$(openssl sha512 -binary www/npm/shout-1.0.0.tgz | base64 -w0)" '
        .dist = {tarball: "https://other.test/npm/shout-1.0.0.tgz", integrity: $sum}
        | {name, "dist-tags": {latest: .version}, versions: {(.version): .}}' \
        <<<"$manifest" >www/npm/shout
}

# A user owns the world's near end only as root of a user namespace. In one below that, it is an
# ordinary user again, with the world's resolver.
hold_users_host() {
    enter_command "$NEAR"
    # shellcheck disable=SC2016 # for that shell
    hold_namespace mounts "${ENTER[@]}" unshare --mount \
        sh -c 'mount --bind "$WORLD/resolv.conf" /etc/resolv.conf && exec "$@"' -
    export HOST_MOUNTS=$!
    enter_command "$HOST_MOUNTS"
    hold_namespace user "${ENTER[@]}" unshare --map-user "$EUID" --map-group "${GROUPS[0]}"
    export HOST_USER=$!
}

setup_file() {
    world_start
    (cd "$WORLD" && publish_package && publish_npm_package)
    echo 'nameserver 203.0.113.53' >"$WORLD/resolv.conf"
    if ((EUID == 0)); then
        mount --bind "$WORLD/resolv.conf" /etc/resolv.conf
    else
        hold_users_host
    fi
}

teardown_file() {
    world_stop
}

setup() {
    harness_setup
    reset_zone
    enter_command "${HOST_MOUNTS:-$NEAR}"
    # shellcheck disable=SC2016 # for that shell. Entering a mount namespace loses the folder.
    ((EUID == 0)) || ENTER+=(--mount nsenter --target "$HOST_USER" --user --preserve-credentials
        sh -c 'cd "$HOST_FOLDER" && exec "$@"' -)
    # shellcheck disable=SC2016
    SBX_WRAPPER=(sh -c 'HOST_FOLDER=$PWD exec "$@"' - "${ENTER[@]}")
}

on_host() {
    "${SBX_WRAPPER[@]}" "$@"
}
