#!/usr/bin/env bats
# The gateway under Docker, on a user-defined network, whose DNS server is Docker's own.
# bats file_tags=own,root

load ../lib/docker
load world

setup_file() {
    world_start $$
    world_publish
    docker_runtime agentsbx-allow --set "allow=$CLIENTS_ALLOW,neighbour:8000,172.30.0.0/24:8000"
    docker_runtime agentsbx-ingress --set ingress=80
    docker_runtime agentsbx-private --set allow-private=db:8000
    docker_start
    docker network create --subnet 172.30.0.0/24 team >/dev/null
}

teardown_file() {
    docker_stop
    world_stop
}

# on_network RUNTIME FLAG... IMAGE COMMAND...
on_network() {
    shared_folders
    docker run --runtime "$1" --network team --dns 203.0.113.53 --env PATH=/usr/bin:/bin \
        "${SHARED[@]/#/--volume=}" "${@:2}"
}

# serve RUNTIME NAME FLAG...
serve() {
    on_network "$1" --detach --name "$2" "${@:3}" "$IMAGE" \
        python3 -IS /world/probe.py serve 0.0.0.0:80 0.0.0.0:8000 >/dev/null
    background "$DOCKER" logs --follow "$2" >"$2.out"
    await text "$2.out" ready
}

@test "curl, pip, git over HTTPS and SSH, Node's fetch and musl work under Docker" {
    run -0 on_network agentsbx-allow --rm "$IMAGE" sh /world/clients.sh
    assert_lines "${CLIENTS_OUTPUT[@]}"
}

@test "Docker's names and --add-host count, and what is refused reaches no resolver or server" {
    reset_zone
    serve agentsbx-off neighbour
    run -0 --separate-stderr on_network agentsbx-allow --rm --add-host git.test:198.51.100.7 \
        "$IMAGE" sh -c 'for url in neighbour:8000 git.test/hello neighbour evilpkgs.test \
                            203.0.113.10; do curl -s "http://$url" || echo failed; done'
    assert_lines 'from 172.30.0.3' hello failed failed failed
    assert_contains "$stderr" 'refused '{neighbour:80,evilpkgs.test,203.0.113.10:80}:
    assert_lacks "$(<"$WORLD/dns.log")" evilpkgs git.test
    assert_equal "$(<"$WORLD/web.log")" '::ffff:198.51.100.7 git.test /hello'
}

@test "allow-private reaches a Compose service by its name, and no other service" {
    shared_folders
    jq -n --arg image "$IMAGE" '{image: $image, volumes: $ARGS.positional, environment: ["PATH=/usr/bin:/bin"]} as $base
        | ($base + {runtime: "agentsbx-off", command: "python3 -IS /world/probe.py serve 0.0.0.0:8000",
                    stop_signal: "SIGKILL"}) as $server
        | {services: {db: $server, cache: $server, agent: ($base + {runtime: "agentsbx-private"})}}' \
        --args "${SHARED[@]}" >compose.yaml
    compose() { docker-compose --project-name shop --file compose.yaml "$@" 3>&- 4>&-; }
    defer compose down
    compose up --detach db cache
    for service in db cache; do
        background "$DOCKER" logs --follow "$(compose ps --quiet "$service")" >"$service.out"
        await text "$service.out" ready
    done
    run -0 --separate-stderr compose run --rm -T agent sh -c \
        'for host in db cache; do curl -s "http://$host:8000" || echo failed; done' </dev/null
    assert_matches "${lines[*]}" '^from (172|192)\.[0-9.]+ failed$'
    assert_contains "$stderr" 'agentsbx: refused cache: it is not in allow'
}

@test "what a workload wrote to resolv.conf and hosts doesn't steer the gateway after a restart" {
    reset_zone
    run -0 on_network agentsbx-allow --name "$ID" "$IMAGE" sh -c 'curl -sS http://web.test/hello
        echo "198.51.100.7 web.test" >/etc/hosts; echo "nameserver 10.9.0.10" >/etc/resolv.conf'
    run -0 docker start --attach "$ID"
    assert_equal "$(uniq -c "$WORLD/web.log" | xargs)" '2 ::ffff:203.0.113.10 web.test /hello'
}

@test "docker run -p works for the ports in ingress only" {
    serve agentsbx-ingress "$ID" --publish 18080:80 --publish 18000:8000
    run -0 within "$FAR" curl -sS http://203.0.113.1:18080
    assert_lines 'from 198.18.0.2'
    run -7 within "$FAR" curl -s http://203.0.113.1:18000
}

@test "a container binds the address of its own host name, as under runc" {
    run -0 on_network agentsbx --rm --ip 172.30.0.99 "$IMAGE" python3 -IS /world/probe.py own-name
    assert_lines '172.30.0.99 reached'
}

@test "--network none stays closed, whatever is allowed" {
    reset_zone
    shared_folders
    run -6 docker run --rm --runtime agentsbx-allow --network none "${SHARED[@]/#/--volume=}" \
        "$IMAGE" /usr/bin/curl -s http://web.test
    assert_equal "$(cat "$WORLD"/{dns,web}.log)" ''
}
