#!/usr/bin/env bats
# Real clients and resolvers, through the gateway.
# bats file_tags=own

load network

setup_file() {
    world_start
    world_publish
}

# bats test_tags=rootless
@test "curl, pip, git over HTTPS and SSH, Node's fetch and musl work rootless" {
    allow "$CLIENTS_ALLOW"
    sandbox 'sh /world/clients.sh'
    assert_lines "${CLIENTS_OUTPUT[@]}"
    assert_notices
}

# bats test_tags=root
@test "curl, pip, git over HTTPS and SSH, Node's fetch and musl work unchanged" {
    allow "$CLIENTS_ALLOW"
    sandbox 'sh /world/clients.sh'
    assert_lines "${CLIENTS_OUTPUT[@]}"
    assert_notices
    assert_resolver_saw git.test pkgs.test web.test
}

@test "glibc and musl find the gateway whatever the workload's resolv.conf names" {
    allow web.test
    sandbox 'for server in 127.0.0.11 127.0.0.53 127.0.0.1 198.51.100.53 ::1 2001:db8::53 ""; do
                 echo "${server:+nameserver $server}" >/etc/resolv.conf
                 echo $(get http://web.test) $(/world/musl-resolve web.test)
             done | uniq -c'
    assert_matches "$output" '^ *7 hello 203\.0\.113\.10$'
    assert_notices
}

@test "search domains and ndots:5 give one notice for a refused name, and none for an allowed one" {
    printf '%s\n' 'search team.svc.cluster.test svc.cluster.test cluster.test' 'options ndots:5' \
        >>resolv.conf
    allow web.test
    sandbox 'get http://web.test; /world/musl-resolve web.test
             get http://other.test; /world/musl-resolve evilpkgs.test || true
             get http://db.team.svc.cluster.test'
    assert_lines hello 203.0.113.10 failed 'no such name' failed
    assert_notices 'refused '{other.test,evilpkgs.test,db.team.svc.cluster.test}': it is not in allow'
    assert_resolver_saw web.test
}

@test "level light reaches every public name and address, past a search list, and nothing private" {
    printf '%s\n' 'search cluster.test' 'options ndots:5' >>resolv.conf
    PROFILE=light
    sandbox 'get https://other.test; get http://203.0.113.10; get "http://[2001:db8:1::10]"
             /world/musl-resolve missing.test || true
             get http://10.9.0.10; get http://other.test:8080'
    assert_lines hello hello hello 'no such name' failed failed
    assert_notices \
        "refused 10.9.0.10:80: 10.9.0.10 is private or the host's own, and only an address in allow opens it" \
        'refused other.test:8080: it is not in allow'
}

@test "names are dialled over IPv6, and at a second address when the first fails" {
    printf '%s\n' 'two.test 203.0.113.77' 'two.test 2001:db8:1::10' >>"$WORLD/zone"
    within "$NEAR" ip route replace unreachable 203.0.113.77
    allow six.test,two.test
    sandbox 'get http://six.test; get http://two.test'
    assert_lines hello hello
    assert_equal "$(<"$WORLD/web.log")" "$(printf '2001:db8:1::10 %s /hello\n' six.test two.test)"
}

@test "a public name has its real address inside, which opens that name's ports alone" {
    allow web.test,git.test:7,private.test
    sandbox 'get http://203.0.113.10
             for name in web private; do /world/musl-resolve $name.test; done
             get http://web.test:8080; probe send 203.0.113.10 x 2>/dev/null || true
             /world/musl-resolve git.test; probe send 203.0.113.10 x; get http://web.test'
    assert_equal "$(grep -v ECONNRESET <<<"$output" | xargs)" \
        'failed 203.0.113.10 198.18.16.1 failed 203.0.113.10 True hello'
    assert_notices 'refused '{203.0.113.10:80,web.test:8080,web.test:7}': it is not in allow'
}

@test "names at one address are logged by the name that the client gave" {
    allow web.test,git.test
    sandbox '/world/musl-resolve web.test; /world/musl-resolve git.test
             get https://web.test --resolve web.test:443:203.0.113.10'
    assert_audit 'map(select(.event == "connection") | .name) == ["web.test"]'
}

@test "SRV and TXT records of an allowed name are the real ones, however many" {
    printf '%s\n' 'web.test TXT:hello' '_ldap._tcp.web.test SRV:other.test' \
        '_http._tcp.web.test SRV:git.test' '_http._tcp.git.test SRV:other.test' >>"$WORLD/zone"
    printf 'git.test TXT:%0200d\n' {1..20} >>"$WORLD/zone"
    allow web.test,git.test
    sandbox 'ask() { dig +short +tries=1 "$@"; }
             ask TXT web.test; ask TXT git.test | wc -l
             for name in _ldap._tcp.web _http._tcp.web _http._tcp.git _x._tcp.web _x._tcp.other; do
                 echo "[$(ask SRV $name.test)]"
             done'
    assert_lines '"hello"' 20 '[0 0 80 other.test.]' '[0 0 80 git.test.]' '[]' '[]' '[]'
    assert_notices 'refused other.test: it is not in allow'
    assert_lacks "$(<"$WORLD/dns.log")" other.test
}

@test "apt gets no refusal on an allowed mirror, whatever its SRV record says" {
    echo '_http._tcp.git.test SRV:other.test' >>"$WORLD/zone"
    printf '%s\n' 'search cluster.test' 'options ndots:5' >>resolv.conf
    mkdir -p "$ROOTFS/etc/apt/apt.conf.d"
    allow web.test,git.test
    sandbox 'cd "$(mktemp -d)"
             for host in web git; do
                 /usr/lib/apt/apt-helper -qq -o APT::Sandbox::User=root \
                     download-file http://$host.test/hello $PWD/$host >/dev/null
                 cat $PWD/$host
             done'
    assert_lines hello hello
    assert_notices
}

@test "the gateway resolves a name under each resolv.conf with which the host does" {
    local text
    printf '%s\n' 'db.team.corp.test 203.0.113.10' '*.broken.test SERVFAIL' >>"$WORLD/zone"
    allow db.team
    for text in 'nameserver 203.0.28981\nsearch broken.test corp.test.' \
        'nameserver 0313.0.0161.065 # octal' \
        'nameserver fe80::53%near' 'nameserver ::ffff:203.0.113.53' \
        'nameserver 203.0.113.10\noptions use-vc' 'nameserver 127.0.0.9\nnameserver\t203.0.113.53' \
        'nameserver none\nnameserver 203.0.113.53\nsortlist 1.2\noptions timeout:3 unknown'; do
        printf '%b\n' 'domain corp.test' "$text" >resolv.conf
        # shellcheck disable=SC2016 # for the inner shell
        run -0 within "$NEAR" unshare --mount sh -c \
            'mount --bind "$1" /etc/resolv.conf && getent hosts db.team' - "$WORK/resolv.conf"
        # The sandbox has no such interface.
        sandbox 'if grep -q % /etc/resolv.conf; then : >/etc/resolv.conf; fi; get http://db.team'
        assert_equal "$text: $output" "$text: hello"
    done
}

# bats test_tags=root
@test "try --image resolves names on a host whose only nameserver is link-local" {
    echo 'db.team.corp.test 203.0.113.10' >>"$WORLD/zone"
    printf '%s\n' 'search corp.test' 'nameserver fe80::53%near' >resolv.conf
    tar -C "$ROOTFS" -cf layer.tar .
    umoci init --layout layout
    umoci new --image layout:latest
    umoci raw add-layer --image layout:latest layer.tar
    allow db.team
    # shellcheck disable=SC2016 # for the inner shell
    SBX_WRAPPER=(nsenter --net="/proc/$NEAR/ns/net" unshare --mount sh -c
        'mount --bind resolv.conf /etc/resolv.conf && exec "$@"' -)
    run -0 --separate-stderr sbx try --image oci:layout -- wget -qO- http://db.team/hello
    assert_lines hello
}

@test "the engine's hosts file counts, and what the workload writes there doesn't" {
    echo '203.0.113.10 listed.test' >>hosts
    allow listed.test,web.test
    sandbox 'get http://listed.test
             echo "198.51.100.7 web.test" >/etc/hosts; echo "nameserver 10.9.0.10" >/etc/resolv.conf
             get http://web.test; get http://listed.test'
    assert_lines hello failed hello
    assert_notices 'refused 198.51.100.7:80: it is not in allow'
    # A newer curl asks for web.test's IPv6 address, which the workload's hosts file lacks.
    assert_lacks "$(<"$WORLD/dns.log")" listed.test
}

# bats test_tags=root
@test "without the engine's files the host's count, never the image's" {
    cp --remove-destination resolv.conf /etc/resolv.conf
    config '.mounts |= map(select(.destination | startswith("/etc") | not))'
    echo 'nameserver 198.51.100.53' >"$ROOTFS/etc/resolv.conf"
    echo '198.51.100.7 git.test' >"$ROOTFS/etc/hosts"
    allow web.test,git.test
    sandbox 'get http://web.test; get http://git.test'
    assert_lines hello failed
}
