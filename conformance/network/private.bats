#!/usr/bin/env bats
# `allow-private`. Real Compose and Kubernetes services are in docker.bats and ../kubernetes.
# bats file_tags=own

load network

@test "a name reaches its private address on its own ports, and nothing else does" {
    printf '%s\n' 'db.team.test 10.9.0.10' 'twin.test 10.9.0.10' 'a.svc.test fd00:9::10' >>"$WORLD/zone"
    echo 'search team.test' >>resolv.conf
    echo '10.9.0.10 alias listed.test' >>hosts
    allow twin.test,private.test:8080
    SBX_FLAGS+=(--set 'allow-private=private.test,db:8080,*.svc.test,listed.test,web.test')
    sandbox 'for host in private.test db:8080 a.svc.test listed.test web.test; do get http://$host; done
             for host in twin.test private.test:8080 db 10.9.0.10:8080; do get http://$host; done
             get http://private.test --header Host:other.test'
    assert_lines hello hello hello hello hello failed failed failed failed failed
    assert_notices \
        'refused '{twin.test:80,private.test:8080}": 10.9.0.10 is private or the host's own: put the name in allow-private" \
        'refused '{db:80,alias:8080}': it is not in allow' \
        'refused other.test:80: this TLS server name or HTTP Host is not in allow'
    assert_equal "$(wc -l <"$WORLD/web.log")" 5
    assert_audit 'any(.event == "connection" and .name == "db" and .address == "10.9.0.10")
        and any(.event == "lookups" and .allow == "db:8080")'
}

@test "it never opens loopback or a link-local address, and * opens no bare address" {
    printf '%s\n' 'loop.test 127.0.0.1' 'zero.test 0.0.0.0' 'six-loop.test ::1' \
        'link.test 169.254.7.7' 'mapped.test ::ffff:169.254.7.7' 'six-link.test fe80::53' >>"$WORLD/zone"
    enter_command "$NEAR"
    background "${ENTER[@]}" /usr/bin/python3 -IS "$NETWORK/probe.py" serve 127.0.0.1:8080 ::1:8080 >near.out
    await text near.out ready
    within "$NEAR" curl -sSf http://169.254.7.7:8080/hello
    : >"$WORLD/web.log"
    SBX_FLAGS=(--set 'allow-private=*:8080')
    sandbox 'for name in loop zero six-loop link mapped six-link; do get http://$name.test:8080; done | uniq -c
             get http://10.9.0.10:8080; get http://198.51.100.7:8080; get http://private.test:8080'
    assert_matches "${lines[*]}" '^ *6 failed failed failed hello$'
    assert_equal "$(grep -c 'only an address in allow opens it' <<<"$stderr")" 6
    assert_equal "$(cut -d' ' -f2 "$WORLD/web.log")" private.test:8080
}

@test "an image gets it only within the ceiling, and beside * a private proxy is still judged" {
    write_policy '{"profiles": {"standard": {"allow": "*", "ceiling": {"allow-private": "private.test"}}}}'
    add_env AGENTSBX_ALLOW_PRIVATE=private.test
    sandbox 'get http://private.test; get http://10.9.0.11 --proxy private.test:80'
    assert_lines hello failed
    assert_notices 'refused 10.9.0.11:80: it is not in allow, which holds through a proxy too'
    add_env AGENTSBX_ALLOW_PRIVATE=twin.test
    run ! sbx_run
    assert_error 'allow-private=twin.test is beyond the ceiling'
}
