#!/usr/bin/env bats
# The operator's `proxy`, with Debian's tinyproxy and squid. They run on the far side and dial from
# there, so the far side's log tells a proxied connection from a direct one.
# bats file_tags=own

load network

PASSWORD=made-up-needle-7
URL=http://agent@203.0.113.10:3128

# start_far PROGRAM...: with a hosts file as the far side's only source of names.
start_far() {
    printf '%s\n' '203.0.113.10 web.test git.test other.test pkgs.test a.wild.test' >far-hosts
    echo "$PASSWORD" >password
    : >"$WORLD/peers.log"
    enter_command "$FAR"
    background "${ENTER[@]}" unshare --mount sh -c 'mount --bind far-hosts /etc/hosts && exec "$@"' - \
        "$@" >proxy.out 2>&1
}

start_tinyproxy() {
    printf '%s\n' 'Port 3128' "BasicAuth agent $PASSWORD" >proxy.conf
    start_far stdbuf -oL tinyproxy -d -c proxy.conf
    await text proxy.out 'Accepting connections'
}

# use_proxy [OPTION...]
use_proxy() {
    local IFS=,
    SBX_FLAGS+=(--set "proxy=$URL,password-file=$WORK/password,$*")
}

# assert_proxy_saw TARGET...
assert_proxy_saw() {
    local IFS=$'\n'
    assert_equal "$(grep -oP 'CONNECT \K\S+(?= HTTP)' proxy.out | LC_ALL=C sort -u)" "$*"
}

# assert_direct COUNT: how many requests came from the near side itself.
assert_direct() {
    assert_equal "$(grep -c ':203.0.113.1$' "$WORLD/peers.log")" "$1"
}

@test "by address: what allow lists goes through the proxy, and the rest never reaches it" {
    start_tinyproxy
    use_proxy
    allow 'web.test,web.test:9,six.test,private.test,198.51.100.7'
    sandbox 'for url in http://web.test https://web.test http://six.test http://198.51.100.7; do get $url; done
             probe half-close web.test | head -1
             get http://other.test; get http://private.test; get https://other.test --connect-to ::web.test:'
    assert_lines hello hello hello hello hello failed failed failed
    assert_contains "$stderr" 'refused '{other.test:' it',private.test:80,other.test:443}
    assert_proxy_saw 198.51.100.7:80 203.0.113.10:{443,80,9} '[2001:db8:1::10]:80'
    assert_direct 0
    assert_equal "$(wc -l <"$WORLD/web.log")" 4
}

# bats test_tags=root
@test "by name, with no DNS at all: real clients work, and allow still holds" {
    world_publish
    start_tinyproxy
    echo '203.0.113.10 proxy.test' >>hosts
    echo 'nameserver 127.0.0.1' >resolv.conf
    URL=http://agent@proxy.test:3128 use_proxy by=name
    allow "$CLIENTS_ALLOW"
    sandbox 'sh /world/clients.sh; get http://other.test; get https://other.test --connect-to ::web.test:
             get http://web.test:8080'
    assert_lines "${CLIENTS_OUTPUT[@]}" failed failed failed
    assert_contains "$stderr" 'refused '{other.test:' it',other.test:443,web.test:8080}
    assert_proxy_saw git.test:{22,443} pkgs.test:443 web.test:{443,80}
    assert_direct 0
    assert_audit 'any(.event == "connection" and .name == "git.test" and .address == null and .sentBytes > 0)'
}

@test "by name under *, with a cluster's DNS that knows no outside name, the search list misleads nobody" {
    start_tinyproxy
    : >"$WORLD/zone"
    printf '%s\n' 'search a.svc.test svc.test' 'options ndots:5' >>resolv.conf
    use_proxy by=name
    allow '*'
    sandbox 'get http://web.test; get http://missing.test'
    assert_lines hello failed
    assert_matches "$stderr" "proxy did not connect to missing.test:80: it answered 5"
    assert_proxy_saw missing.test:80 web.test:80
}

@test "exceptions, allow-private and loopback are dialled directly, and the proxy is found by DNS" {
    start_tinyproxy
    echo 'proxy.test 203.0.113.10' >>"$WORLD/zone"
    enter_command "$NEAR"
    background "${ENTER[@]}" /usr/bin/python3 -IS "$NETWORK/probe.py" serve 127.0.0.1:8080 >near.out
    await text near.out ready
    URL=http://agent@proxy.test:3128 use_proxy by=name except=.wild.test 198.51.100.0/24
    allow 'web.test,*.wild.test,198.51.100.7,127.0.0.1:8080'
    SBX_FLAGS+=(--set allow-private=private.test)
    sandbox 'for host in web.test a.wild.test 198.51.100.7 private.test 127.0.0.1:8080 proxy.test:3128; do
                 get http://$host; done'
    assert_lines hello hello hello hello 'from 127.0.0.1' failed
    assert_proxy_saw web.test:80
    assert_direct 3
    assert_resolver_saw a.wild.test private.test proxy.test
}

# bats test_tags=root
@test "squid takes the password, and its refusal of a port is explained" {
    install -m 644 <(echo "agent:$(openssl passwd -apr1 "$PASSWORD")") /run/squid-users
    printf '%s\n' 'http_port 203.0.113.10:3128' 'visible_hostname proxy.test' 'pid_filename none' \
        'access_log none' 'cache_log /dev/null' 'cache deny all' 'pinger_enable off' \
        'dns_nameservers 203.0.113.53' 'auth_param basic program /usr/lib/squid/basic_ncsa_auth /run/squid-users' \
        'acl users proxy_auth REQUIRED' 'acl tls port 443' 'http_access deny CONNECT !tls' \
        'http_access allow users' >/run/squid.conf
    start_far squid -N -d 1 -f /run/squid.conf
    await text proxy.out 'Accepting HTTP Socket connections'
    use_proxy by=name
    allow web.test,web.test:7
    sandbox 'get https://web.test; get http://web.test:7'
    assert_lines hello failed
    assert_notices "the operator's proxy did not connect to web.test:7: it answered 403: it must permit CONNECT to this host and port"
    assert_direct 0
}

@test "a wrong password, a proxy that is down and one that is none fail closed, with the cause" {
    local failed="the operator's proxy did not connect to web.test:80"
    start_tinyproxy
    allow web.test
    use_proxy
    echo wrong >password
    sandbox 'get http://web.test'
    assert_matches "$stderr" "$failed: it answered 40[17]: check the user and password-file"
    assert_record '.violations == [{key: "proxy", detail: "web.test:80", count: 1}]'
    URL=http://agent@203.0.113.10:3129 use_proxy
    sandbox 'get http://web.test'
    assert_notices "$failed: it cannot be reached (ECONNREFUSED): check the URL in proxy"
    URL=http://agent@missing.test:3128 use_proxy
    sandbox 'get http://web.test'
    assert_notices "$failed: it cannot be reached (EHOSTUNREACH): check the URL in proxy"
    URL=http://agent@203.0.113.10:9 use_proxy
    sandbox 'get http://web.test'
    assert_notices "$failed: its answer is not HTTP: check the URL in proxy"
    assert_lines failed
    assert_no_server_reached
}

@test "the password may be saved in any usual way, and is in no file of ours or the sandbox's" {
    start_tinyproxy
    mkdir shown
    printf '\xef\xbb\xbf%s \r\n \r\n' "$PASSWORD" >shown/password
    echo visible >shown/other
    add_mount bind "$WORK/shown" /shown rbind ro
    write_policy '{"profiles": {"standard": {"allow": "web.test", "proxy": {"url": "'"$URL"'",
        "password-file": "'"$WORK"'/shown/password", "except": ["10.0.0.0/8", ".corp.test"]}}}}'
    start_idle
    run -0 sbx exec "$ID" sh -c 'curl -sS http://web.test/hello; cat /shown/*'
    assert_lines hello visible
    assert_direct 0
    assert_contains "$(<"$STATE_ROOT/$ID/plan.json")" "$URL"
    run -1 grep -rlF -D skip -e "$PASSWORD" -e "$(printf agent:%s "$PASSWORD" | base64)" "$STATE_ROOT" "$RECORDS"
}

@test "a bad setting is fatal, and only the operator has a say" {
    refused() {
        SBX_FLAGS=(--set "proxy=$1" "${@:3}")
        run ! sbx_run
        assert_error "$2"
        assert_lacks "$output" "$PASSWORD"
    }
    workload echo ran
    refused "http://agent:$PASSWORD@203.0.113.10:3128" 'put that in a file'
    refused "$URL,password-file=$WORK/missing" "$WORK/missing"
    refused "$URL,password-file=$WORK" 'not a regular file'
    for text in '' "$PASSWORD"$'\nsecond line'; do
        echo "$text" >password
        refused "$URL,password-file=$WORK/password" 'the password alone'
    done
    refused http://203.0.113.10:3128 'set network=isolated too' --set network=engine
    write_policy '{"profiles": {"standard": {"ceiling": {"proxy": "none"}}}}'
    refused none "operator's alone"
    write_policy '{}'
    SBX_FLAGS=(--set proxy=http://203.0.113.10:3128)
    run -0 --separate-stderr sbx_run
    assert_lines ran
    add_env AGENTSBX_PROXY=none
    refused http://203.0.113.10:3128 "operator's alone"
}

@test "update ends a connection through the proxy" {
    start_tinyproxy
    use_proxy by=name
    allow web.test:7
    start_idle
    hold web.test
    sbx update --set allow=none "$ID"
    await text held-web.test.out ECONNRESET
}
