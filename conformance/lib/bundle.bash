# shellcheck shell=bash
# The test's bundle. Edits are collected, and one jq applies them when the runtime is next called.

# json_quote TEXT: sets REPLY to a JSON string.
json_quote() {
    REPLY=${1//\\/\\\\}
    REPLY=${REPLY//\"/\\\"}
    REPLY=${REPLY//$'\n'/\\n}
    REPLY=${REPLY//$'\r'/\\r}
    REPLY=\"${REPLY//$'\t'/\\t}\"
}

# json_array TEXT...: sets REPLY to a JSON array of strings.
json_array() {
    local item items=
    for item; do
        json_quote "$item"
        items+=,$REPLY
    done
    REPLY=[${items#,}]
}

# cgroups_path ID: sets REPLY to the linux.cgroupsPath for a container of that name.
cgroups_path() {
    if [[ ${TEST_CGROUP_DRIVER:-} == systemd ]]; then
        REPLY=tests.slice:agentsbx:$1
    elif ((EUID == 0)); then
        REPLY=/tests/$1
    else
        REPLY=
    fi
}

# Sets BASE_CONFIG: much as Docker sends it, without a seccomp profile.
base_config() {
    local user='' maps='' tty_group=',"gid=5"' capabilities
    local resources='"resources": {"devices": [{"allow": false, "access": "rwm"}]},'
    if ((EUID != 0)); then
        user=',{"type": "user"}' tty_group='' resources=''
        maps='"uidMappings": [{"containerID": 0, "hostID": '$EUID', "size": 1}],
              "gidMappings": [{"containerID": 0, "hostID": '${GROUPS[0]}', "size": 1}],'
    fi
    json_array CAP_{CHOWN,DAC_OVERRIDE,FOWNER,KILL,SETGID,SETUID,NET_BIND_SERVICE}
    capabilities=$REPLY
    cgroups_path "$ID"
    BASE_CONFIG='{"ociVersion": "1.2.0", "hostname": "sandbox", "root": {"path": "rootfs"},
      "process": {"args": ["true"], "cwd": "/", "env": ["PATH=/bin"], "user": {"uid": 0, "gid": 0},
        "capabilities": {"bounding": '$capabilities', "effective": '$capabilities',
                         "permitted": '$capabilities'}},
      "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
        {"destination": "/dev", "type": "tmpfs", "source": "tmpfs",
         "options": ["nosuid", "mode=755", "size=65536k"]},
        {"destination": "/dev/pts", "type": "devpts", "source": "devpts",
         "options": ["nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"'$tty_group']},
        {"destination": "/sys", "type": "sysfs", "source": "sysfs",
         "options": ["nosuid", "noexec", "nodev", "ro"]}],
      "linux": {'$resources$maps' "cgroupsPath": "'$REPLY'",
        "namespaces": [{"type": "pid"}, {"type": "network"}, {"type": "ipc"}, {"type": "uts"},
                       {"type": "mount"}'$user']}}'
}

new_bundle() {
    cp -a "$TESTBED/bundle" "$BUNDLE"
    reset_config
}

# Forgets every edit.
reset_config() {
    base_config
    CONFIG_EDITS=.
    printf '%s\n' "$BASE_CONFIG" >"$BUNDLE/config.json"
    printf '%s' "$CONFIG_EDITS" >"$TESTBED/written-edits"
}

# config [--arg NAME TEXT | --argjson NAME JSON]... FILTER: edits config.json with jq.
config() {
    local bindings=
    while (($# > 1)); do
        if [[ $1 == --arg ]]; then json_quote "$3"; else REPLY=$3; fi
        bindings+="($REPLY) as \$$2 | "
        shift 3
    done
    CONFIG_EDITS+=" | ($bindings$1)"
}

# Brings config.json up to date. `sbx` does so itself.
write_config() {
    local written
    IFS= read -rd '' written <"$TESTBED/written-edits" || true
    [[ $written != "$CONFIG_EDITS" ]] || return 0
    jq "$CONFIG_EDITS" <<<"$BASE_CONFIG" >"$BUNDLE/config.json" || return
    printf '%s' "$CONFIG_EDITS" >"$TESTBED/written-edits"
}

# workload PROGRAM ARGUMENT...
workload() {
    json_array "$@"
    config ".process.args = $REPLY"
}

# workload_sh SCRIPT: the shell stops at the first command that fails.
workload_sh() {
    workload sh -ec "$1"
}

# add_env NAME=VALUE...
add_env() {
    json_array "$@"
    config ".process.env += $REPLY"
}

# annotate KEY VALUE
annotate() {
    config --arg key "$1" --arg value "$2" '.annotations[$key] = $value'
}

# add_mount TYPE SOURCE DESTINATION OPTION...
add_mount() {
    json_array "$@"
    config ".mounts += [$REPLY | {type: .[0], source: .[1], destination: .[2], options: .[3:]}]"
}

# add_capabilities CAP_NAME...
add_capabilities() {
    json_array "$@"
    config ".process.capabilities[] += $REPLY"
}

# set_namespace TYPE [PATH]: a new one, or the one at the path.
set_namespace() {
    drop_namespace "$1"
    config ".linux.namespaces += [{type: \"$1\"${2:+, path: \"$2\"}}]"
}

drop_namespace() {
    config ".linux.namespaces |= map(select(.type != \"$1\"))"
}

# use_id NAME: the helpers act on another container from now on, with a cgroup of its own.
use_id() {
    ID=$1
    cgroups_path "$ID"
    config ".linux.cgroupsPath = \"$REPLY\""
}
