#!/usr/bin/env bats
# A credential under Docker, which keeps the container's variables and gives them to each exec.
# bats file_tags=own,root
# shellcheck disable=SC2016 # the sandbox's shell expands its scripts

load ../lib/docker
load ../network/world
load api

setup_file() {
    world_start $$
    api_start
    api_reset
    unset SSL_CERT_FILE
    cat "$API/root.pem" >>/etc/ssl/certs/ca-certificates.crt
    docker_runtime agentsbx-allow --set allow=api.test
    docker_start
    docker network create --subnet 172.30.0.0/24 team >/dev/null
}

teardown_file() {
    docker_stop
    world_stop
}

@test "docker run and docker exec get the placeholder, and the host's own roots verify the server" {
    shared_folders
    docker run --runtime agentsbx-allow --network team --dns 203.0.113.53 --env PATH=/usr/bin:/bin \
        "${SHARED[@]/#/--volume=}" --env "API_KEY=$VALUE" --env AGENTSBX_CREDENTIALS=API_KEY@api.test \
        --read-only --detach --name keyed "$IMAGE" sleep 600
    run -0 docker exec keyed sh -c 'echo $API_KEY; grep -ls "4f9Q[x]" /proc/[0-9]*/environ
        curl -s -H "Authorization: Bearer $API_KEY" https://api.test/auth'
    assert_lines "$PLACEHOLDER" authorized
    docker rm --force keyed
}
