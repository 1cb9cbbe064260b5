# shellcheck shell=bash
# What the files of this folder share: `load helpers`.

# shellcheck source=conformance/lib/harness.bash
source "${BASH_SOURCE[0]%/*}/../lib/harness.bash"

# Calls the runtime with the descriptors that the caller set up, where `sbx` closes 3 and 4.
sbx_with_fds() {
    sbx_command && "${SBX[@]}" "$@"
}

# assert_refused PIECE...: `create` fails with one line, and leaves nothing. Where ours names a
# field or a flag, another runtime may use other words, so only its failure counts.
assert_refused() {
    run sbx run --bundle "$BUNDLE" "$ID"
    if is_peer; then assert_error; else assert_error "$@"; fi && assert_nothing_left
}

# A user namespace whose ids 0 to 65535 are the host's from 100000 on.
map_ids() {
    set_namespace user
    config '.linux.uidMappings = [{containerID: 0, hostID: 100000, size: 65536}] |
            .linux.gidMappings = .linux.uidMappings'
    chown -hR 100000:100000 "$ROOTFS"
}

# mount_options MOUNTINFO POINT: prints ",option,...,": the mount's own, its tags and its type's.
mount_options() {
    local point own rest found=
    while read -r _ _ _ _ point own rest; do
        [[ $point != "$2" ]] || found=",$own,${rest// /,},"
    done <<<"$1"
    echo "${found:-not mounted}"
}

# process_file FILTER: writes process.json, for exec --process.
process_file() {
    jq -n '{args: ["true"], cwd: "/", env: ["PATH=/bin"], user: {uid: 0, gid: 0}} | '"$1" \
        >"$WORK/process.json"
}
