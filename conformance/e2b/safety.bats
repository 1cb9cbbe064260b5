# `serve`: who may ask, how much, and what a client cannot get.
# bats file_tags=own

load ../lib/harness
load server

# raw TEXT: sends it on a connection of its own, and prints all of the answer.
raw() {
    local connection
    exec {connection}<>"/dev/tcp/127.0.0.1/${E2B_API_URL##*:}"
    printf '%b' "$1" >&"$connection"
    cat <&"$connection"
    exec {connection}>&-
}

@test "the key is required, and a sandbox's token opens that sandbox alone" {
    start_server
    create && other=$TOKEN
    create
    for key in '' e2b_ "${E2B_API_KEY%?}" "${E2B_API_KEY}0" "$TOKEN"; do
        request /sandboxes -H "X-API-Key: $key"
        assert_answer 401 E2B_API_KEY
    done
    request "/sandboxes/$SANDBOX" -X DELETE
    assert_answer 401
    for token in '' "$other" "$E2B_API_KEY"; do
        request '/files?path=/etc/passwd' -H "E2b-Sandbox-Id: $SANDBOX" -H "X-Access-Token: $token"
        assert_answer 401 X-Access-Token
    done
    request '/files?path=/etc/passwd' -H "E2b-Sandbox-Id: $SANDBOX" -H "X-Access-Token: $TOKEN"
    assert_answer 200 root
    # What `ps` and `list` show is no use as an id.
    for id in "$ID" "${ID#e2b-}" "${ID#e2b-}$(printf %032d 0)" ../..; do
        request /contexts -X POST -H "E2b-Sandbox-Id: $id"
        assert_answer 502 'not found'
    done

    printf 'e2b_%040d\n' 7 >"$DATA_FOLDER/e2b/key"
    api GET /sandboxes
    assert_answer 401
    E2B_API_KEY=$(<"$DATA_FOLDER/e2b/key") api GET /sandboxes
    assert_answer 200 "$SANDBOX"
}

@test "a key file in the workspace is hidden from the sandboxes" {
    mkdir project
    echo shown >project/note
    start_server --workspace project --key-file project/key
    create
    assert_equal "$(sbx exec "$ID" cat note key)" shown
}

@test "another Host or Origin is refused, even with the key" {
    start_server
    port=${E2B_API_URL##*:}
    for header in "Host: example.test:$port" 'Host: 127.0.0.1.example.test' 'Host: 192.0.2.1' Host: \
        'Host: localhost:1@example.test' 'Origin: http://example.test' 'Origin: null' \
        'Origin: http://127.0.0.1:1'; do
        api POST /sandboxes '{}' -H "$header"
        assert_answer 403 "${header%%:*}"
    done
    for header in "Host: localhost:$port" 'Host: [::1]:1' "Origin: $E2B_API_URL"; do
        api GET /sandboxes '' -H "$header"
        assert_answer 200 '[]'
    done
}

@test "HTTP is parsed with no privilege, file or key" {
    start_server
    create
    kill "$SERVER" && wait "$SERVER"
    # The parser wipes its environment, but cannot reach the copy that ASan makes.
    unset E2B_API_KEY
    start_server
    exec {connection}<>"/dev/tcp/127.0.0.1/${E2B_API_URL##*:}"
    printf 'GET / HTTP/1.1\r\nHost: localhost\r\n\r\n' >&"$connection"
    read -r answer <&"$connection"
    assert_contains "$answer" 401
    parser=$(pgrep -P "$SERVER" -x agentsbx-http)
    assert_contains "$(<"/proc/$parser/status")" $'Seccomp:\t2' $'NoNewPrivs:\t1' \
        $'CapPrm:\t0000000000000000'
    ((EUID == 0)) || return 0
    assert_contains "$(<"/proc/$parser/status")" $'Uid:\t65534\t65534\t65534\t65534'
    assert_equal "$(readlink "/proc/$parser"/fd/* | grep -cv ^socket:)" 0
    python3 - "$parser" "${E2B_API_KEY#e2b_}" "$TOKEN" <<'END'
import sys
found = set()
with open(f"/proc/{sys.argv[1]}/mem", "rb", 0) as memory:
    for line in open(f"/proc/{sys.argv[1]}/maps"):
        start, end = (int(edge, 16) for edge in line.split()[0].split("-"))
        if " rw" in line and end - start < 16 << 20:
            memory.seek(start)
            data = memory.read(end - start)
            found |= {text for text in [*sys.argv[2:], "is missing"] if text.encode() in data}
assert found == {"is missing"}, found  # the answer, which shows that the search works
END
}

@test "past a limit the refusal comes at once" {
    start_server --max-sandboxes 2
    head="POST /sandboxes HTTP/1.1\r\nHost: localhost\r\nX-API-Key: $E2B_API_KEY\r\n"
    assert_contains "$(raw "${head}Content-Length: 99999999999\r\n\r\n")" ' 413 ' 'limit of 256KiB'
    request /sandboxes -H "X-API-Key: $E2B_API_KEY" -X POST --upload-file - </dev/zero
    assert_answer 413 'limit of 256KiB'
    request /sandboxes -X POST --upload-file - </dev/zero
    assert_answer 401
    api GET /sandboxes '' -H "Long: $(printf %070000d 0)"
    assert_answer 431 'limit of 64KiB'

    clients=()
    for n in 1 2 3 4 5; do
        api POST /sandboxes '{}' && echo "$STATUS $BODY" >"answer-$n" &
        clients+=($!)
    done
    wait "${clients[@]}"
    assert_equal "$(cut -c -3 answer-* | sort | xargs)" '201 201 429 429 429'
    assert_contains "$(cat answer-*)" 'limit of 2 sandboxes' --max-sandboxes
    SANDBOX=$(grep -h ^201 answer-* | cut -c 5- | jq -rs '.[0].sandboxID')
    api POST "/sandboxes/$SANDBOX/fork"
    assert_json "$BODY" '.[0].error.code == 429'
    api DELETE "/sandboxes/$SANDBOX"
    create
}

@test "a malformed request gets an error, and harms no other" {
    start_server
    exec {slow}<>"/dev/tcp/127.0.0.1/${E2B_API_URL##*:}"
    printf '%s\r\n' 'POST /sandboxes HTTP/1.1' 'Host: localhost' "X-API-Key: $E2B_API_KEY" \
        'Content-Length: 2' '' >&"$slow"
    while IFS='|' read -r body message; do
        api POST /sandboxes "$body"
        assert_answer 400 "$message"
    done <<END
{"timeout": |not JSON
$(printf '[%.0s' {1..100})|not JSON
[]|send an object
{"timeout": -1}|timeout
{"timeout": 1e99}|timeout
{"templateID": 7}|templateID
{"metadata": {"a": "\u0000"}}|not JSON
{"envVars": {"A=B": "c"}}|not the name of a variable
{"volumeMounts": [{"name": "/", "path": "/host"}]}|does not implement
{"network": {"egressProxy": {"address": "proxy.test:1"}}}|does not implement
END
    for query in limit=0 state=lost order=up nextToken=x startedAfter=today metadata=a a=%00; do
        api GET "/v2/sandboxes?$query"
        assert_answer 400
    done
    api PUT /nothing
    assert_answer 501 'does not implement PUT /nothing'
    raw 'POST /sandboxes HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n' >answer
    assert_contains "$(<answer)" ' 400 '

    printf '{}' >&"$slow"
    read -r answer <&"$slow"
    assert_contains "$answer" 201
    assert_equal "$(sbx list --quiet | wc -l)" 1
}

@test "a client cannot pass the ceilings" {
    SBX_FLAGS=(--set timeout=1m)
    start_server
    api POST /sandboxes '{"timeout": 61}'
    assert_answer 400 'ceiling of 1m'
    api POST /sandboxes '{"envVars": {"AGENTSBX_LEVEL": "minimal"}}'
    assert_answer 400 'would change the policy'
    api POST /sandboxes '{"network": {"allowOut": ["example.test"]}}'
    assert_answer 400 'beyond the ceiling'
    assert_equal "$(sbx list --quiet)$(find "$DATA_FOLDER"/e2b/*/sandboxes -mindepth 1)" ''

    create '{"timeout": 300}'
    api POST "/sandboxes/$SANDBOX/timeout" '{"timeout": 3600}'
    assert_answer 400 'ceiling of 1m'
    api GET "/sandboxes/$SANDBOX"
    assert_json "$BODY" '(.endAt | sub("\\..*"; "Z") | fromdate) - now | . > 30 and . <= 60'
}

# bats test_tags=root
@test "asking for the internet widens nothing, and closing it holds" {
    ip address add 192.0.2.1/32 dev lo
    defer ip address delete 192.0.2.1/32 dev lo
    background python3 -um http.server --bind 192.0.2.1 8000 >site 2>&1
    await text site Serving
    reaches() { sbx exec "$ID" bash -c ': </dev/tcp/192.0.2.1/8000 && echo yes || echo no' 2>/dev/null; }
    open='{"allow_internet_access": true}' closed='{"allow_internet_access": false}'

    write_policy '{"profiles": {"standard": {"ceiling": {"allow": ["192.0.2.1:8000"]}}}}'
    start_server
    create "$open" && assert_equal "$(reaches)" no
    create '{"network": {"allowOut": ["192.0.2.1:8000"]}}' && assert_equal "$(reaches)" yes

    for setting in allow=192.0.2.1:8000 network=engine; do
        SBX_FLAGS=(--set "$setting")
        start_server --key-file "$WORK/key-$setting"
        api GET /sandboxes && assert_answer 200 '[]'
        create "$closed" && assert_equal "$(reaches)" no
        create '{"network": {"denyOut": ["0.0.0.0/0"]}}' && assert_equal "$(reaches)" no
        api POST /sandboxes '{"network": {"denyOut": ["192.0.2.1"]}}'
        assert_answer 400 denyOut
        create "$open" && assert_equal "$(reaches)" yes
        api POST "/sandboxes/$SANDBOX/snapshots" '{"name": "open"}'
        assert_answer 201
        [[ $setting != network=engine || $BODY == *'"memory":false'* ]] || continue
        create '{"templateID": "open", "allow_internet_access": false}'
        assert_equal "$(reaches)" no
    done
}

# bats test_tags=root
@test "updateNetwork and a snapshot's allowOut open and close the network, within the ceiling" {
    ip address add 192.0.2.1/32 dev lo
    defer ip address delete 192.0.2.1/32 dev lo
    background python3 -um http.server --bind 192.0.2.1 8000 >site 2>&1
    await text site Serving
    write_policy '{"profiles": {"standard": {"ceiling": {"allow": ["192.0.2.1:8000"]}}}}'
    start_server
    sdk <<'END'
const reaches = (sandbox) => sh(sandbox, 'curl -so /dev/null 192.0.2.1:8000 && echo yes || echo no')
const allowOut = ['192.0.2.1:8000']
const made = await Sandbox.create()
const { snapshotId } = await made.createSnapshot()
assert.equal(await reaches(made), 'no')
await made.updateNetwork({ allowOut })
assert.equal(await reaches(made), 'yes')
assert.deepEqual((await made.getInfo()).network.allowOut, allowOut)
await assert.rejects(made.updateNetwork({ allowOut: ['example.test'] }), /400.*beyond the ceiling/)
assert.equal(await reaches(made), 'yes')
await made.updateNetwork({ allowInternetAccess: false })
assert.equal(await reaches(made), 'no')
await made.updateNetwork({ allowOut })
await made.updateNetwork({})
assert.equal(await reaches(made), 'no')

assert.equal(await reaches(await Sandbox.create(snapshotId, { network: { allowOut } })), 'yes')
await assert.rejects(Sandbox.create(snapshotId, { network: { allowOut: ['example.test'] } }), /beyond the ceiling/)
END
    assert_equal "$(sbx list --quiet | wc -l)" 2
}

@test "bad flags and key files get one line" {
    refused() {
        run -1 sbx serve --listen 0 "${@:2}"
        assert_error "$1"
    }
    install -m 600 /dev/null key
    for text in '' secret e2b_1234 "E2B_API_KEY=e2b_$(printf %040d 0)"; do
        echo "$text" >key
        refused 'must hold only e2b_' --key-file key
    done
    printf '\xef\xbb\xbf e2b_%040d\r\n' 0 >key
    chmod 644 key
    refused 'chmod 600' --key-file key
    refused 'not a plain file' --key-file .
    refused 'NAME=IMAGE' --template python
    refused --max-sandboxes --max-sandboxes 0
    refused '--ro missing' --ro missing
    PROFILE=off refused 'needs a policy'
    run -1 sbx serve --listen example.test:80
    assert_error ADDRESS:PORT

    chmod 600 key
    start_server --key-file key
    assert_equal "$E2B_API_KEY" "e2b_$(printf %040d 0)"
    refused 'another server uses' --key-file key
    run -1 sbx serve --listen "${E2B_API_URL#http://}"
    assert_error 'in use' --listen
}
