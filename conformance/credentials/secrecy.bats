#!/usr/bin/env bats
# Who has the value, and who may say where it goes.
# bats file_tags=own
# shellcheck disable=SC2016 # the sandbox's shell expands its scripts

load credentials

# operators_key [MEMBERS]: API_KEY is in the file `keys/key`, and profile `agent` has it.
operators_key() {
    mkdir -p keys
    echo "$VALUE" >keys/key
    write_policy '{"credentials": {"API_KEY": {"file": "'"$WORK"'/keys/key"'"${1:-}"'}}, "profiles": {
        "agent": {"allow": "*.test", "credentials": "API_KEY@api.test"},
        "offer": {"allow": "*.test", "ceiling": {"credentials": "API_KEY@api.test"}}}}'
    PROFILE=agent
}

assert_refused() {
    workload true
    run sbx_run
    assert_error "$@"
}

@test "the value is in no variable, argument or file inside, and in nothing that the runtime stores" {
    protect
    add_env "INDEX=https://user:$VALUE@api.test/"
    workload sh -c 'exec payload idle' "$VALUE"
    sbx_start
    await text "$OUT" ready
    inside 'call https://api.test/auth; echo $INDEX; env >/tmp/env'
    assert_lines authorized "https://user:$PLACEHOLDER@api.test/"
    # Engines give each exec the container's variables again. The pattern is not the value itself.
    run -0 sbx exec -e "API_KEY=$VALUE" "$ID" sh -c 'echo $API_KEY
        grep -rls "4f9Q[x]" /proc/[0-9]*/environ /proc/[0-9]*/cmdline /run /etc /tmp /world; true'
    assert_equal "$(grep -v 'not enforced' <<<"$output")" "$PLACEHOLDER"
    assert_value_nowhere "$STATE_ROOT" "$RECORDS"
    assert_lacks "$(sbx explain --bundle "$BUNDLE")" "$VALUE"
    sbx delete --force "$ID"
    assert_value_nowhere "$STATE_ROOT" "$RECORDS" "$OUT" "$ERR"
}

# bats test_tags=root
@test "the proxy has a user and a filter of its own, exists only for a credential, and fails closed" {
    allow api.test
    start_idle
    run -1 find_proxy
    inside 'env | grep -c CERT; ls /run/agentsbx-trust 2>/dev/null || echo none'
    assert_lines 0 none
    sbx delete --force "$ID"

    protect
    start_idle
    find_proxy
    assert_contains "$(<"/proc/$PROXY/status")" $'Uid:\t65530\t65530\t65530' $'Groups:\t \n' \
        $'CapPrm:\t0000000000000000' $'NoNewPrivs:\t1' $'Seccomp:\t2'
    assert_lacks "$(ls -l "/proc/$PROXY/fd")" "$STATE_ROOT" "$WORK" 'net:[' 'user:['
    assert_lacks "$(ldd "$AGENTSBX")" libssl libcrypto
    kill -KILL "$PROXY"
    await text "$ERR" 'the credential proxy has died'
    inside 'call https://api.test/auth; call https://sibling.test/auth'
    assert_lines failed denied
}

@test "each sandbox has its own backdated authority, for its names alone, beside the image's roots" {
    mkdir -p "$ROOTFS/etc/ssl/certs"
    cp "$WORLD/certificate.pem" "$ROOTFS/etc/ssl/certs/ca-certificates.crt"
    cat "$API/api.key" "$API/root.pem" >"$ROOTFS/own.pem"
    add_env REQUESTS_CA_BUNDLE=/own.pem
    protect
    sandbox 'cat $NODE_EXTRA_CA_CERTS'
    echo "$output" >first.pem
    assert_contains "$(openssl x509 -in first.pem -noout -text | xargs)" 'CA:TRUE, pathlen:0' \
        'Name Constraints: critical Permitted: DNS:api.test Excluded: IP:0.0.0.0/0.0.0.0'
    openssl verify -attime $((EPOCHSECONDS - 86400)) -CAfile first.pem first.pem

    sandbox 'curl -s https://web.test/hello; call https://sibling.test/auth
             cat /run/agentsbx-trust/* | grep -ac PRIVATE || true
             touch $SSL_CERT_FILE 2>/dev/null || echo fixed
             openssl x509 -in $NODE_EXTRA_CA_CERTS -noout -pubkey'
    assert_equal "${lines[*]:0:5}" 'hello denied 0 fixed -----BEGIN PUBLIC KEY-----'
    assert_lacks "$output" "$(openssl x509 -in first.pem -noout -pubkey)"
}

@test "the operator's file is read at each request, however it was saved, and goes in its header alone" {
    operators_key ', "header": "Authorization"'
    add_env API_KEY=the-images-own
    start_idle
    inside 'call https://api.test/auth; curl -s -H "x-api-key: $API_KEY" https://api.test/auth'
    assert_lines authorized denied

    echo rotated-0123456789 >"$API/value"
    printf '\xef\xbb\xbfrotated-0123456789\r\n' >keys/new
    mv keys/new keys/key
    inside "call https://api.test/auth; curl -s -H 'Authorization: $VALUE' https://api.test/echo/plain"
    assert_lines authorized "<$STARS>"

    : >"$API/api.log"
    printf 'two\r\nX-Injected: lines\n' >keys/key
    inside 'call https://api.test/auth'
    assert_matches "$output" '^agentsbx: refused: the credential API_KEY: it has several lines'
    rm keys/key
    inside 'call https://api.test/auth -o /dev/null -w "%{http_code}"'
    assert_lines 502
    assert_equal "$(<"$API/api.log")" ''
    assert_lacks "$(cat "$ERR" "$RECORDS/audit.jsonl")" Injected rotated-
}

@test "a credential with no usable value, or no gateway, fails the start" {
    operators_key
    : >keys/key
    assert_refused 'the credential API_KEY: it is empty'
    printf 'k\0e\0y\0' >keys/key
    assert_refused 'the credential API_KEY' UTF-16
    printf '%09000d' 0 >keys/key
    assert_refused 'keep to 8192 bytes'
    rm keys/key
    assert_refused "open $WORK/keys/key"
    mkfifo keys/key
    assert_refused 'not a regular file'
    PROFILE=standard SBX_FLAGS=(--set credentials=OTHER@api.test)
    assert_refused 'the credential OTHER has no value'
    SBX_FLAGS+=(--set network=engine)
    assert_refused 'set network=isolated'
    SBX_FLAGS=(--set "credentials=$VALUE@api.test")
    assert_refused 'NAME@HOST'
    assert_lacks "$output" "$VALUE"
}

@test "an image can neither redirect nor drop the operator's credential" {
    operators_key
    add_env AGENTSBX_CREDENTIALS=API_KEY@sibling.test
    for PROFILE in agent offer standard; do
        assert_refused "API_KEY is the operator's credential, and cannot go to sibling.test"
    done
    config '.process.env |= .[:-1] + ["AGENTSBX_CREDENTIALS=API_KEY@api.test"]'
    assert_refused "the operator's credential"
    PROFILE=offer
    sandbox 'call https://api.test/auth'
    assert_lines authorized

    config '.process.env |= .[:-1] + ["AGENTSBX_CREDENTIALS=none"]'
    sandbox 'echo "<$API_KEY>"'
    assert_lines '<>'
    rm "$POLICY_FILE"
    PROFILE=standard
    protect
    # A requested level asks for limits, which a user may have no cgroup for.
    ((EUID != 0)) || annotate io.agentsbx.level standard
    sandbox 'echo $API_KEY'
    assert_lines "$PLACEHOLDER"
}

@test "no bind shows the operator's file, even to a sandbox that does not use it" {
    operators_key
    PROFILE=standard
    add_mount bind "$WORK/keys" /keys rbind ro
    assert_refused "holds the credential's file $WORK/keys/key: move that to ${POLICY_FILE%/*}"
    mv keys/key "${POLICY_FILE%/*}"
    assert_refused "holds the credential's file"

    defer rm "${POLICY_FILE%/*}/key"
    sed -i "s|$WORK/keys|${POLICY_FILE%/*}|" "$POLICY_FILE"
    PROFILE=agent
    add_mount bind "${POLICY_FILE%/*/*}" /host rbind ro
    sandbox 'call https://api.test/auth; ls -A /host/agentsbx'
    assert_lines authorized
}

@test "a container may protect its own variable, but its image cannot add a host to that" {
    allow '*.test'
    add_env "API_KEY=$VALUE"
    annotate io.agentsbx.credentials API_KEY@api.test
    sandbox 'echo $API_KEY; call https://api.test/auth'
    assert_lines "$PLACEHOLDER" authorized
    add_env AGENTSBX_CREDENTIALS=API_KEY@api.test,API_KEY@sibling.test
    assert_refused 'API_KEY cannot go to sibling.test'
}

@test "in a pod, a container brings the value to the pause container's proxy" {
    allow '*.test'
    annotate io.agentsbx.credentials API_KEY@api.test
    annotate io.kubernetes.cri.container-type sandbox
    use_id "$ID-pause"
    workload payload idle
    sbx_start

    use_id "${ID%-pause}"
    annotate io.kubernetes.cri.container-type container
    sandbox 'call https://api.test/auth'
    assert_contains "$output" 'no container in this pod has been given that variable'
    add_env "API_KEY=$VALUE"
    sandbox 'echo $API_KEY; call https://api.test/auth; call https://sibling.test/auth'
    assert_lines "$PLACEHOLDER" authorized denied
    assert_value_nowhere "$STATE_ROOT"
    annotate io.agentsbx.credentials API_KEY@sibling.test
    assert_refused 'the first container in this network namespace'
}

@test "update ends a connection that the proxy has, and it counts for connections" {
    protect
    SBX_FLAGS+=(--set connections=1)
    workload python3 -I /world/client.py hold
    sbx_start
    await text "$OUT" authorized
    inside 'call https://api.test/auth'
    assert_lines failed
    sbx update --set allow=sibling.test "$ID"
    await text "$OUT" ended
    inside 'call https://sibling.test/auth; call https://api.test/auth --connect-to ::sibling.test:'
    assert_lines denied failed
    assert_value_sent 1
}
