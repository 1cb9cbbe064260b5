# shellcheck shell=bash
# A server of E2B's API for a test, and its clients: `load server` after the harness.

PROFILE=standard

# start_server [FLAG...]: sets SERVER to its pid, and exports what it prints. Its log is $WORK/log.
start_server() {
    : >"$WORK/exports"
    sbx_background serve --listen "${LISTEN:-127.0.0.1:0}" "$@" >"$WORK/exports" 2>>"$WORK/log"
    SERVER=$!
    defer end_server "$SERVER"
    await text "$WORK/exports" E2B_API_KEY || fail "$(<"$WORK/log")" || return
    # shellcheck source=/dev/null
    source "$WORK/exports"
    export E2B_DOMAIN=agentsbx.invalid
}

# The harness deletes the sandboxes. Without their leases, nothing waits for their timeouts.
end_server() {
    cat "$WORK/log"
    rm -rf "$DATA_FOLDER"/e2b/*/sandboxes/*
    kill "$1" 2>/dev/null || return 0
    wait "$1"
}

# sdk <<SCRIPT: runs a module that has `Sandbox`, all of `e2b`, `assert`, and `sh(sandbox, COMMAND)`.
sdk() {
    local clients
    clients=$("${BASH_SOURCE[0]%/*}/../clients/install") || return
    ln -sfn "$clients/node_modules" "$WORK/node_modules"
    cat >"$WORK/script.mjs" <<'PRELUDE'
import assert from 'node:assert/strict'
import * as e2b from 'e2b'
const { Sandbox } = e2b
const sh = async (sandbox, command) => (await sandbox.commands.run(command)).stdout.trim()
PRELUDE
    cat >>"$WORK/script.mjs"
    node "$WORK/script.mjs" 3>&- 4>&-
}

# api METHOD PATH [BODY [CURL-FLAG...]]: with the key. Sets STATUS and BODY.
api() {
    request "$2" -X "$1" -H "X-API-Key: $E2B_API_KEY" ${3:+--data-binary "$3"} "${@:4}"
}

# request PATH [CURL-FLAG...]: the same without the key.
request() {
    BODY=$(curl --silent --show-error --noproxy '*' --write-out '\n%{http_code}' "${@:2}" \
        "$E2B_API_URL$1") || return
    STATUS=${BODY##*$'\n'} BODY=${BODY%$'\n'*}
}

# assert_answer STATUS [TEXT...]
assert_answer() {
    [[ $STATUS == "$1" ]] || fail "expected status $1, got $STATUS: $BODY" || return
    (($# == 1)) || assert_contains "$BODY" "${@:2}"
}

# create [BODY]: sets SANDBOX and TOKEN, and ID to the runtime's id.
create() {
    api POST /sandboxes "${1:-"{}"}" && assert_answer 201 || return
    # shellcheck disable=SC2034 # the tests read them
    read -r SANDBOX TOKEN ID < <(jq -r '"\(.sandboxID) \(.envdAccessToken) \(.clientID)"' <<<"$BODY")
}
