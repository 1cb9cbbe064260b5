# shellcheck shell=bash
# Loaded in place of the harness: sandboxes with an ephemeral root, and a store of the test's own.

# shellcheck source=conformance/lib/harness.bash
source "${BASH_SOURCE[0]%/*}/../lib/harness.bash"

PROFILE=standard
STORE=$WORK/store

setup() {
    harness_setup
    SBX_FLAGS=(--set root=ephemeral)
    mkdir -p "$ROOTFS"/image/{folder/below,other}
    local name
    for name in kept changed removed folder/one folder/below/two other/three; do
        echo "$name" >"$ROOTFS/image/$name"
    done
}

# inside SCRIPT [ID]: runs it in the sandbox. The shell stops at the first command that fails.
inside() {
    sbx exec "${2:-$ID}" sh -ec "$1"
}

# in_store COMMAND ARGUMENT...
in_store() {
    sbx "$1" --store "$STORE" "${@:2}"
}

# Gives the sandbox a user namespace, whose root owns the image.
use_user_namespace() {
    ((EUID == 0)) || return 0
    set_namespace user
    config '.linux.uidMappings = [{containerID: 0, hostID: 100000, size: 65536}]
        | .linux.gidMappings = .linux.uidMappings'
    chown -hR 100000:100000 "$ROOTFS"
}

# describe_tree FOLDER: every name in it, with its type, mode, size and time.
describe_tree() {
    find "$1" -printf '%P %y %m %s %T@\n' | sort
}

# save NAME [ID]: a files-only snapshot.
save() {
    in_store snapshot --files-only "${2:-$ID}" "$1" 2>"$WORK/warnings" ||
        fail "$(<"$WORK/warnings")"
}
