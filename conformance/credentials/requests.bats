#!/usr/bin/env bats
# Where the value goes, where it never does, and what comes back.
# bats file_tags=own
# shellcheck disable=SC2016 # the sandbox's shell expands its scripts

load credentials

@test "the placeholder becomes the value in the usual headers and in Basic, and each request is audited" {
    protect
    sandbox 'echo $API_KEY; call "https://api.test/auth?query=private"
             curl -s -H "x-api-key: $API_KEY" https://API.test./auth
             curl -s -u "user:$API_KEY" https://api.test/auth -u "$API_KEY:" https://api.test/auth
             curl -s https://api.test/auth; call https://api.test/auth --tls-max 1.2 --http1.0'
    assert_lines "$PLACEHOLDER" authorized authorized authorized authorized denied authorized
    assert_notices
    assert_audit 'map(select(.event == "request")) | length == 6 and
        (.[0] | [.method, .host, .port, .path, .status, .refused, .credentials]) ==
            ["GET", "api.test", 443, "/auth", 200, false, ["API_KEY"]] and
        (.[4] | [.status, .credentials]) == [401, []]'
    assert_audit 'map(select(.event == "connection")) | length == 5 and
        all(.name == "api.test" and .sentBytes > 300 and .receivedBytes > 300)'
}

@test "it goes to no other host, port, header or part of a request, nor over HTTP or after a redirect" {
    protect
    echo 'elsewhere.test 192.0.2.11' >>"$WORLD/zone"
    sandbox 'call https://sibling.test/auth; call https://api.test:8443/auth; call http://api.test/auth
             call https://api.test/auth --connect-to ::elsewhere.test:
             for to in https://sibling.test http://api.test; do
                 call https://api.test/redirect/$to/auth --location-trusted
             done
             curl -s -H "X-Other: $API_KEY" -A $API_KEY -b k=$API_KEY "https://api.test/auth?$API_KEY"
             curl -s -H "Authorization: Bearer ${API_KEY}_2" https://api.test/auth'
    assert_lines denied denied denied denied denied denied denied denied
    assert_equal "$(grep -F "$VALUE" "$API/api.log" | cut -d/ -f1,2)" $'443 GET /redirect\n443 GET /redirect'
}

@test "another name at the same address keeps its own TLS, and so does another protocol on the port" {
    protect API_KEY@api.test,API_KEY@web.test:9
    sandbox 'client issuer api.test; client issuer sibling.test; client issuer api.test
             python3 -c "import socket; print(socket.create_connection((\"web.test\", 9)).recv(5))"'
    assert_lines 'agentsbx sandbox authority' issuer 'agentsbx sandbox authority' "b'hello'"
}

@test "a port of its own, a name from the hosts file, and two credentials at one host work" {
    add_env 'API_KEY_2=second value'
    echo '192.0.2.11 first.test api.test' >>hosts
    protect API_KEY@api.test:8443,API_KEY_2@api.test:8443
    sandbox 'call https://api.test:8443/auth -H "Api-Key: $API_KEY_2"; call https://api.test/auth'
    assert_lines authorized denied
    assert_contains "$(<"$API/api.log")" '["Api-Key", "second value"]'
}

@test "it works through the operator's proxy, which sees only TLS" {
    echo 'Port 3128' >proxy.conf
    enter_command "$API_HOST"
    background "${ENTER[@]}" stdbuf -oL tinyproxy -d -c proxy.conf >proxy.out 2>&1
    await text proxy.out 'Accepting connections'
    protect
    SBX_FLAGS+=(--set proxy=http://192.0.2.11:3128)
    sandbox 'call https://api.test/auth; call https://sibling.test/auth'
    assert_lines authorized denied
    assert_equal "$(grep -c 'CONNECT 192.0.2.10:443' proxy.out)" 2
}

@test "a server with an expired, unknown or misnamed certificate gets no request" {
    protect API_KEY@expired.test,API_KEY@unknown.test,API_KEY@misnamed.test
    sandbox 'for name in expired unknown misnamed; do call https://$name.test/auth --insecure; done'
    assert_lines failed failed failed
    assert_equal "$(<"$API/api.log")" ''
    assert_matches "$stderr" 'expired.test:443: its certificate is not trusted: certificate has expired'
    assert_matches "$stderr" 'unknown.test:443: its certificate is not trusted: self.signed'
    assert_matches "$stderr" 'misnamed.test:443: its certificate is not trusted: hostname mismatch'
    assert_record '[.violations[] | select(.key == "credentials")] | length == 3'
}

@test "a client that gives up on a silent server frees its connection" {
    protect API_KEY@api.test,API_KEY@web.test:11
    start_idle
    inside 'call https://web.test:11/ --max-time 1'
    assert_lines failed
    await text "$RECORDS/audit.jsonl" '"port":11'
}

@test "a host that repeats the value gives back stars, however it spells, splits or frames it" {
    protect
    sandbox 'call https://api.test/echo/plain -i | tr -d "\r" | grep Bearer
             for way in gzip halves close; do call https://api.test/echo/$way --compressed; done
             call https://api.test/echo/halves --raw | tr -d "\r" | grep X-Echo'
    assert_lines "X-Echo: Bearer $STARS" "<Bearer $STARS>"{,,,} "X-Echo: Bearer $STARS"

    sandbox 'call https://api.test/echo/spellings
             for user in a ab abc; do curl -s -u $user:$API_KEY https://api.test/echo/plain; done'
    assert_equal "$(grep -c '\*\{32\}' <<<"$output")" 8

    # The first bytes of a value are too common to wait for, but only until that has paid off.
    sandbox 'call https://api.test/echo/bytes; call https://api.test/echo/bytes'
    assert_lines "<Bearer sk-${STARS:3}>" "<Bearer $STARS>"
}

@test "a streamed answer arrives as it comes, and a WebSocket works" {
    protect
    sandbox 'client stream; client websocket'
    assert_lines "'data: one\n\n'" "'two'" "'three s'" "Bearer $STARS" True True True True
    assert_lacks "$(<"$API/api.log")" deflate
    assert_audit 'any(.path == "/socket" and .status == 101)'
}

@test "bodies are never read or changed, are whole under parallel load, and outlive their writer" {
    protect
    sandbox 'cd /tmp; { echo $API_KEY; head -c 30000000 /dev/urandom; } >body
             sha256sum <body | cut -c-64
             call https://api.test/digest --data-binary @body -H "Expect: 100-continue"
             call https://api.test/digest -T - <body
             call https://api.test/mirror -d $API_KEY; echo
             client raw "POST /digest HTTP/1.1|@Content-Length: ${#API_KEY}||${API_KEY}GET /auth HTTP/1.0|@|"
             client mirror 16 3000000; client write-and-exit 3000000'
    assert_lines "${lines[0]}"{,,} "$PLACEHOLDER" '200 200' '16 intact'
    await text "$API/kept" 'kept 3000000'
}

@test "an ambiguous request, TRACE, a foreign Host and an upgrade to h2c never reach the server" {
    local refused=(
        'POST /auth HTTP/1.1|@Content-Length: 1|Content-Length: 2||ab'
        'POST /auth HTTP/1.1|@Content-Length: 5|Transfer-Encoding: chunked||0||'
        'POST /auth HTTP/1.1|@Content-Length: +1||a'
        'POST /auth HTTP/1.1|@Content-Length : 1||a'
        'POST /auth HTTP/1.1|@Content_Length: 1||a'
        'POST /auth HTTP/1.1|@Transfer-Encoding: gzip, chunked||0||'
        'POST /auth HTTP/1.0|@Transfer-Encoding: chunked||0||'
        'POST /auth HTTP/1.1|@Connection: Content-Length|Content-Length: 1||a'
        'GET /auth HTTP/1.1|@X: a| folded||'
        'GET /auth HTTP/1.1|@X: a\nHost: sibling.test||'
        'GET /auth HTTP/1.1|@X: a\rb||'
        'GET /auth HTTP/1.1|@X: a\0||'
        'GET /auth HTTP/1.1|@Host: sibling.test||'
        'GET /auth HTTP/1.1|Host: api.test.sibling.test||'
        'GET /auth HTTP/1.1|Host: api.test:8443||'
        'GET /auth HTTP/1.1||'
        'GET https://sibling.test/auth HTTP/1.1|@|'
        'GET /auth HTTP/1.1|@Connection: Upgrade|Upgrade: h2c||'
        'TRACE /auth HTTP/1.1|@|'
        'CONNECT sibling.test:443 HTTP/1.1|@|'
        'PRI * HTTP/2.0||SM||'
        "GET /auth HTTP/1.1|@X: $(printf '%066000d' 0)||"
    )
    protect
    sandbox "client raw ${refused[*]@Q} | uniq -c"
    assert_matches "$output" "^ *${#refused[@]} 400\$"
    assert_equal "$(<"$API/api.log")" ''
    assert_contains "$stderr" 'agentsbx: refused a request to api.test:443: it has more than one Content-Length'
    assert_audit 'any(.method == "TRACE" and .status == 400 and .refused)'
}

@test "each request on a connection is judged, and a bad chunk or answer ends it" {
    protect
    sandbox 'client raw "GET /auth HTTP/1.1|@|HEAD /auth HTTP/1.1|@|GET /auth HTTP/1.1|Host: sibling.test||" \
                 "POST /digest HTTP/1.1|@Transfer-Encoding: chunked||1|abc|0||" \
                 "GET /auth HTTP/1.1|@Upgrade: websocket||TRACE /auth HTTP/1.1|@|" \
                 "GET /verbatim/HTTP/1.1%20101%20Go%0d%0aUpgrade:%20h2c%0d%0a%0d%0a HTTP/1.1|@|" \
                 "GET /verbatim/nonsense%0d%0a%0d%0a HTTP/1.1|@|"
             call https://api.test/verbatim/HTTP/1.1%20200%20OK%0d%0aContent-Length:%209%0d%0a%0d%0a'
    assert_lines '200 200 400' 400 '200 400' 502 502 failed
    assert_lacks "$(<"$API/api.log")" sibling TRACE
}
