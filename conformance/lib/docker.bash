# shellcheck shell=bash
# A private dockerd for a bats file: `load ../lib/docker`, in place of the harness. It knows the
# runtimes agentsbx (the default policy) and agentsbx-off, and the image $IMAGE: busybox and the
# payload. A file with a setup_file of its own calls docker_start from it.

# shellcheck source=conformance/lib/harness.bash
source "${BASH_SOURCE[0]%/*}/harness.bash"

IMAGE=localhost/busybox
ENGINE=/run/engine
export DOCKER_HOST=unix:///run/docker.sock DOCKER_CONFIG=$ENGINE/client

# Debian's client, to match its daemon, whatever else is on the PATH.
DOCKER=/usr/bin/docker
docker() {
    "$DOCKER" "$@" 3>&- 4>&-
}

# docker_run ARGUMENT...: a container named $ID under the default policy, removed at its end.
docker_run() {
    docker run --rm --runtime agentsbx --name "$ID" "$@"
}

# docker_start_idle [FLAG...]: a running container named $ID that prints the signals it gets.
# shellcheck disable=SC2120 # the flags are optional
docker_start_idle() {
    docker run --detach --runtime agentsbx --name "$ID" "$@" "$IMAGE" payload idle >/dev/null
    background "$DOCKER" logs --follow "$ID" >"$WORK/$ID.out"
    OUT=$WORK/$ID.out
    await text "$OUT" ready
}

# docker_runtime NAME FLAG...: before docker_start, adds a runtime with those global flags.
docker_runtime() {
    local name=$1
    shift
    ! is_peer || set --
    json_array "$@"
    DOCKER_RUNTIMES+=",\"$name\": {\"path\": \"$AGENTSBX\", \"runtimeArgs\": $REPLY}"
}

write_daemon_config() {
    local driver=${TEST_CGROUP_DRIVER:-cgroupfs} parent=/tests
    [[ $driver != systemd ]] || parent=tests.slice
    docker_runtime agentsbx
    docker_runtime agentsbx-off --profile off
    cat >"$ENGINE/daemon.json" <<END
{"data-root": "$BATS_FILE_TMPDIR/docker", "containerd": "$ENGINE/containerd.sock",
 "cgroup-parent": "$parent", "exec-opts": ["native.cgroupdriver=$driver"],
 "runtimes": {${DOCKER_RUNTIMES#,}}}
END
    cat >"$ENGINE/containerd.toml" <<END
version = 2
root = "$BATS_FILE_TMPDIR/containerd"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
grpc.address = "$ENGINE/containerd.sock"
END
}

# start_daemon NAME READY-TEXT ARGUMENT...
start_daemon() {
    background "$1" "${@:3}" >"$ENGINE/$1.log" 2>&1
    DAEMON_PIDS="$! ${DAEMON_PIDS:-}"
    await text "$ENGINE/$1.log" "$2" || fail "$(<"$ENGINE/$1.log")"
}

docker_start() {
    mkdir -p "$ENGINE"
    write_daemon_config
    start_daemon containerd 'containerd successfully booted' --config "$ENGINE/containerd.toml"
    start_daemon dockerd 'API listen on' --config-file "$ENGINE/daemon.json"
    tar -C "$TESTBED/bundle/rootfs" -c . |
        docker import --change 'ENV PATH=/bin' - "$IMAGE" >/dev/null
}

docker_stop() {
    local pid
    for pid in ${DAEMON_PIDS:-}; do
        kill "$pid" && await exit "$pid"
    done
    # dockerd leaves its data folder mounted on itself.
    umount --quiet --recursive "$BATS_FILE_TMPDIR/docker" || true
}

docker_remove_containers() {
    local containers
    mapfile -t containers < <(docker ps --all --quiet)
    ((${#containers[@]} == 0)) || docker rm --force --volumes "${containers[@]}" >/dev/null
}

assert_no_engine_state() {
    local state
    for state in /run/docker/runtime-*/moby/*; do
        [[ ! -e $state ]] || fail "state left: $state" || return
    done
}

setup_file() {
    docker_start
}

teardown_file() {
    docker_stop
}

setup() {
    harness_setup
    defer assert_no_engine_state
    defer docker_remove_containers
}
