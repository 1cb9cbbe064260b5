# shellcheck shell=bash
# Loaded in place of the harness: an MCP server, spoken to line by line.

# shellcheck source=conformance/lib/harness.bash
source "${BASH_SOURCE[0]%/*}/../lib/harness.bash"
PROFILE=standard

# start_server [FLAG...]: sets SERVER, its pid. Its sandbox is ID.
start_server() {
    rm -f "$WORK"/{requests,answers}
    mkfifo "$WORK"/{requests,answers}
    sbx_command
    "${SBX[@]}" mcp --name "$ID" -e PATH=/usr/bin:/bin "$@" <"$WORK/requests" >"$WORK/answers" \
        2>"$WORK/server.err" 3>&- 4>&- &
    SERVER=$!
    exec {REQUESTS}>"$WORK/requests" {ANSWERS}<"$WORK/answers"
    SBX_FLAGS=()
    defer stop_server
}

stop_server() {
    [[ -n $SERVER ]] || return 0
    local server=$SERVER
    SERVER=
    exec {REQUESTS}>&-
    wait "$server"
}

send() {
    printf '%s\n' "$@" >&"$REQUESTS"
}

# receive: sets ANSWER to the next line.
receive() {
    read -r -t "$AWAIT_SECONDS" -u "$ANSWERS" ANSWER || fail "no answer: $(<"$WORK/server.err")"
}

ask() {
    send "$1" && receive
}

# request ID TOOL ARGUMENTS: prints the line of a call.
request() {
    printf '{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":"%s","arguments":%s}}\n' "$@"
}

# call_expecting IS-ERROR TOOL ARGUMENTS: sets TEXT.
call_expecting() {
    ask "$(request 0 "$2" "$3")" || return
    [[ $ANSWER == *"\"isError\":$1"* ]] || fail "expected isError $1" "got: ${ANSWER:0:2000}" || return
    # shellcheck disable=SC2034 # the tests read it
    TEXT=$(jq -r '.result.content[0].text' <<<"$ANSWER")
}

succeeds() {
    call_expecting false "$@"
}

fails() {
    call_expecting true "$@"
}

# janitor: prints its pid.
janitor() {
    pgrep --parent "$SERVER" --exact agentsbx-sweep
}
