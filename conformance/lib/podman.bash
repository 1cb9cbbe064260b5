# shellcheck shell=bash
# A private Podman, as root or rootless, with one image, and agentsbx as its default runtime.
# shellcheck disable=SC2034 # the variables are for the tests

IMAGE=docker.io/library/busybox:1.36
PODMAN_DATA=$BATS_FILE_TMPDIR/podman
export PODMAN_IGNORE_CGROUPSV1_WARNING=1

if ((EUID == 0)); then
    PODMAN_CONFIG=/etc/containers
else
    PODMAN_CONFIG=$XDG_CONFIG_HOME/containers
    export XDG_DATA_HOME=$PODMAN_DATA
    # Podman keeps a process for the user there, which must outlast each test.
    [[ ${TEST_CGROUP_DRIVER:-} == systemd ]] || export XDG_RUNTIME_DIR=$PODMAN_DATA/run
fi

# Its daemons get none of bats' own descriptors. PODMAN names another Podman to try.
podman() {
    command "${PODMAN:-podman}" "$@" 3>&- 4>&-
}

# configure_podman RUNTIME: root here may be unable to raise a limit to Podman's defaults.
configure_podman() {
    mkdir -p "$PODMAN_CONFIG"
    cat >"$PODMAN_CONFIG/containers.conf" <<END
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
log_driver = "k8s-file"
[engine]
cgroup_manager = "${TEST_CGROUP_DRIVER:-cgroupfs}"
events_logger = "file"
runtime = "$1"
END
}

# For setup_file.
start_podman() {
    mkdir -p "$PODMAN_DATA/run"
    if ((EUID == 0)); then
        # Podman's locks, caches and leases are at fixed paths.
        mount -t tmpfs tmpfs /dev/shm
        mount --bind "$PODMAN_DATA" /var/lib
        rm -rf /etc/containers/{storage.conf,containers.conf.d}
    fi
    configure_podman runc
    tar -C "$TESTBED/bundle/rootfs" --owner=0 --group=0 -c . |
        podman import --quiet --change 'ENV PATH=/bin' --change 'CMD ["sh"]' - "$IMAGE"
}

# For teardown_file, which runs even if setup_file failed before the storage was our own.
stop_podman() {
    ((EUID != 0)) || [[ /var/lib -ef $PODMAN_DATA ]] || return 0
    configure_podman runc
    podman system reset --force
    ((EUID != 0)) || umount --lazy /var/lib /dev/shm
}

use_agentsbx() {
    "$AGENTSBX" setup podman --apply
    configure_podman agentsbx
}

remove_podman_containers() {
    podman pod rm --all --force --time 0
    podman rm --all --force --time 0
}

# podman_idle FLAG...: a running container named "box" that prints the signals it gets.
podman_idle() {
    podman run --detach --name box --log-opt "path=$WORK/box.log" "$@" "$IMAGE" payload idle
    await text "$WORK/box.log" ready
}

# podman_record NAME [FLAG...]
podman_record() {
    "$AGENTSBX" result "${@:2}" "$(podman inspect --format '{{.Id}}' "$1")"
}

# limit_of V2_FILE V1_FILE: as the container "box" sees it.
limit_of() {
    podman exec box sh -c "cd /sys/fs/cgroup; cat $1 2>/dev/null || cat $2"
}
