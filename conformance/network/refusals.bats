#!/usr/bin/env bats
# What `allow` keeps closed. A server is there each time, and must see nothing.
# bats file_tags=own

load network

NOT_PUBLIC="is private or the host's own, and only an address in allow opens it"
PRIVATE="is private or the host's own: put the name in allow-private"

# bats test_tags=gateway
@test "another name, a look-alike, another port and a bare address are refused, with a notice" {
    allow 'pkgs.test,*.wild.test'
    sandbox 'for url in other.test evilpkgs.test wild.test pkgs.test:8080 198.51.100.7 \
                 "[::ffff:198.51.100.7]:8080" "[2001:db8:1::10]"; do get "http://$url"; done | uniq -c'
    assert_matches "$output" '^ *7 failed$'
    assert_notices 'refused '{other.test,evilpkgs.test,wild.test,pkgs.test:8080}': it is not in allow' \
        'refused '{198.51.100.7:80,198.51.100.7:8080,'[2001:db8:1::10]:80'}': it is not in allow'
    assert_resolver_saw pkgs.test
    assert_no_server_reached
}

@test "a refused name reaches no resolver, whatever the record type, server or transport" {
    allow web.test
    sandbox 'for server in 203.0.113.53 127.0.0.1 ::1 2001:db8::53; do
                 probe ask $server secret.other.test 1 28 16 15 33 65 255 12
             done | uniq -c
             probe ask 127.0.0.11 WEB.test 1 28 16'
    assert_matches "${lines[0]}" '^ *32 3/0 3/0$'
    assert_equal "${lines[*]:1}" '0/1 0/1 0/0 0/0 0/0 0/0'
    assert_resolver_saw web.test
}

@test "an allowed name never leads to a private address, in any spelling" {
    printf '%s\n' 'mapped.test ::ffff:10.9.0.10' 'loopback.test 127.0.0.1' 'zero.test 0.0.0.0' \
        >>"$WORLD/zone"
    allow '*.test'
    sandbox 'for name in private mapped loopback zero; do get http://$name.test; done'
    assert_lines failed failed failed failed
    assert_notices "refused "{private,mapped}".test:80: 10.9.0.10 $PRIVATE" \
        "refused loopback.test:80: 127.0.0.1 $NOT_PUBLIC" "refused zero.test:80: 0.0.0.0 $NOT_PUBLIC"
    assert_no_server_reached
}

@test "of a name's addresses only the public one is dialled, unless the private one is allowed" {
    printf 'mixed.test %s\n' 10.9.0.10 203.0.113.10 >>"$WORLD/zone"
    allow mixed.test,private.test:8080,10.9.0.0/24:8080
    sandbox 'get http://mixed.test; get http://private.test:8080; get http://10.9.0.10:8080'
    assert_lines hello hello hello
    assert_contains "$(<"$WORLD/web.log")" '203.0.113.10 mixed.test'
}

@test "a name that changes to a private address is refused" {
    allow web.test
    start_idle
    run -0 sbx exec "$ID" curl -sS http://web.test/hello
    echo 'web.test 10.9.0.10' >"$WORLD/zone"
    run ! sbx exec "$ID" curl -s http://web.test/hello
    assert_lines "agentsbx: refused web.test:80: 10.9.0.10 $PRIVATE"
}

# bats test_tags=root
@test "the host's own addresses and the outer namespace's are refused, even ones added later" {
    printf '%s\n' 'host.test 198.51.100.7' 'outer.test 203.0.113.1' >>"$WORLD/zone"
    allow '*'
    start_idle
    run -0 sbx exec "$ID" curl -sS http://host.test/hello
    ip address add 198.51.100.7/32 dev lo
    defer ip address delete 198.51.100.7/32 dev lo
    run ! sbx exec "$ID" curl -s http://host.test http://198.51.100.7 http://outer.test
    assert_lines "agentsbx: refused host.test:80: 198.51.100.7 $NOT_PUBLIC" \
        "agentsbx: refused outer.test:80: 203.0.113.1 $NOT_PUBLIC"
}

# bats test_tags=gateway
@test "UDP and ICMP fail at once, even to an allowed address" {
    config '.linux.sysctl["net.ipv4.ping_group_range"] = "0 0"'
    allow '203.0.113.10:*,[2001:db8:1::10]:*'
    sandbox 'probe datagrams 203.0.113.10; probe datagrams 2001:db8:1::10'
    assert_lines EPERM EPERM EPERM EACCES
    assert_notices 'refused 203.0.113.10:7: this is UDP, and allow opens only TCP' \
        'refused 203.0.113.10: this is ICMP or the like, and allow opens only TCP' \
        'refused [2001:db8:1::10]:7: this is UDP, and allow opens only TCP' \
        'refused 2001:db8:1::10: this is ICMP or the like, and allow opens only TCP'
}

# bats test_tags=gateway
@test "a server name or Host that is not allowed is refused at an allowed name's address" {
    allow web.test,git.test
    sandbox 'get https://other.test --connect-to ::web.test:; get http://web.test -H "Host: other.test"
             get https://git.test --connect-to ::web.test:'
    assert_lines failed failed hello
    assert_notices 'refused other.test:'{443,80}': this TLS server name or HTTP Host is not in allow'
    assert_lacks "$(<"$WORLD/web.log")" other.test
}

@test "a request sent in pieces is stopped at its last, and other text is never held back" {
    allow web.test:7
    sandbox 'probe send web.test "GET / HT" "TP/1.1\r\nHo" "st: other.test" "\r\n"
             probe send web.test "GET / HTTP/1.1\r\nHost: web.test\r\n other.test\r\n\r\n"
             probe send web.test "no newline" " yet\n" "Host: other.test\r\n\r\n"'
    assert_lines True True True ECONNRESET ECONNRESET True True True
    assert_contains "$stderr" 'refused other.test:7' 'refused web.test:7: its TLS server name'
}

@test "cleartext HTTP/2 and CONNECT are judged, and a long line that is no HTTP passes" {
    allow web.test:7
    sandbox 'h2() { curl -s --http2-prior-knowledge --connect-to ::web.test:7 "http://$1" || true; }
             h2 web.test; h2 other.test
             probe send web.test "CONNECT git.test:443 HTTP/1.1\r\n\r\n"
             probe send web.test "{\"a\": [$(seq -s ", " 9000)]}\n"
             probe send web.test "say $(seq -s " " 9000)\n"'
    assert_lines ECONNRESET True True
    assert_notices 'refused other.test:7: this TLS server name or HTTP Host is not in allow' \
        'refused git.test:443: it is not in allow, which holds through a proxy too'
}

@test "a proxy at an allowed address opens only what allow lists" {
    printf '%s\n' 'Port 3128' 'Listen 203.0.113.10' 'Allow 203.0.113.0/24' >proxy.conf
    echo '203.0.113.10 web.test git.test other.test' >far-hosts
    enter_command "$FAR"
    background "${ENTER[@]}" unshare --mount sh -c \
        'mount --bind far-hosts /etc/hosts && exec stdbuf -oL tinyproxy -d -c proxy.conf' >proxy.out 2>&1
    await text proxy.out 'Accepting connections'
    allow web.test,203.0.113.10:3128
    sandbox 'export all_proxy=203.0.113.10:3128
             for url in http://web.test https://web.test http://other.test https://git.test \
                 http://web.test:8080 http://10.9.0.10; do get $url; done
             get https://other.test --connect-to ::web.test:'
    assert_lines hello hello failed failed failed failed failed
    assert_notices \
        'refused '{other.test:80,git.test:443,web.test:8080,10.9.0.10:80}': it is not in allow, which holds through a proxy too' \
        'refused other.test:443: this TLS server name or HTTP Host is not in allow'
    assert_equal "$(cut -d' ' -f2 "$WORLD/web.log" | xargs)" 'web.test web.test'
}

@test "a later request on a connection is judged too, and a body of any size is not" {
    allow web.test:7
    sandbox 'probe send web.test "PUT / HTTP/1.1\r\nHost: web.test\r\nContent-Length: 100018\r\n\r\n" \
                 "$(printf %050000d 0)" "$(printf %050000d 0)Host: other.test\r\n" \
                 "GET / HTTP/1.1\r\nHost: web.test\r\n\r\n" "GET / HTTP/1.1\r\nHost: git.test\r\n\r\n"'
    assert_lines True True True True ECONNRESET
    assert_notices 'refused git.test:7: this TLS server name or HTTP Host is not in allow'
}

@test "a name of stray bytes stays one line of text" {
    allow '*.wild.test'
    sandbox 'probe ask 127.0.0.1 "$(printf "a\033[2J\nb.wild.test")" 1'
    assert_lines '3/0 3/0'
    assert_contains "$stderr" 'agentsbx: refused a??2j?b.wild.test: it is not in allow'
    assert_resolver_saw
}
