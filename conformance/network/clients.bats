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
    assert_resolver_saw git.test pypi.org web.test
}

@test "glibc and musl find the gateway whatever the workload's resolv.conf names" {
    allow web.test
    sandbox 'for server in 127.0.0.11 127.0.0.53 127.0.0.1 198.51.100.53 ::1 2001:db8::53 ""; do
                 echo "${server:+nameserver $server}" >/etc/resolv.conf
                 echo $(get http://web.test) $(/world/musl-resolve web.test)
             done | uniq -c'
    assert_matches "$output" '^ *7 hello 198\.18\.16\.0$'
    assert_notices
}

@test "search domains and ndots:5 give one notice for a refused name, and none for an allowed one" {
    printf '%s\n' 'search team.svc.cluster.test svc.cluster.test cluster.test' 'options ndots:5' \
        >>resolv.conf
    allow web.test
    sandbox 'get http://web.test; /world/musl-resolve web.test
             get http://other.test; /world/musl-resolve evilpypi.org || true
             get http://db.team.svc.cluster.test'
    assert_lines hello 198.18.16.0 failed 'no such name' failed
    assert_notices 'refused '{other.test,evilpypi.org,db.team.svc.cluster.test}': it is not in allow'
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

@test "the engine's hosts file counts, and what the workload writes there doesn't" {
    echo '203.0.113.10 listed.test' >>hosts
    allow listed.test,web.test
    sandbox 'get http://listed.test
             echo "198.51.100.7 web.test" >/etc/hosts; echo "nameserver 10.9.0.10" >/etc/resolv.conf
             get http://web.test; get http://listed.test'
    assert_lines hello failed hello
    assert_notices 'refused 198.51.100.7:80: it is not in allow'
    assert_resolver_saw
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
