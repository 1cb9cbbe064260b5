# Input past a stated limit is refused, by a runtime that is allowed little memory.
# bats file_tags=own,root

load ../lib/harness
PROFILE=standard

setup() {
    harness_setup
    # AddressSanitizer reserves terabytes.
    [[ $BUILD_DIR == */sanitize ]] || SBX_WRAPPER=(prlimit --data=$((160 << 20)))
}

# refused_config PIECE...: standard input is the config.
refused_config() {
    write_config
    cat >"$BUNDLE/config.json"
    run sbx_run
    assert_error config.json "$@"
}

# repeat TEXT TIMES
repeat() {
    yes "$1" | head -n "$2" | tr -d '\n'
}

@test "a config that is too large, too deep or too crowded is refused" {
    refused_config 'limit is 16777216 bytes' < <(head -c 17M /dev/zero)
    refused_config 'limit of 64' < <(repeat '{"a":[' 100000)
    refused_config 'limit of 500000 values' < <(echo "[$(repeat 0, 5000000)0]")
    ln -sf /dev/zero "$BUNDLE/config.json"
    run sbx_run
    assert_error config.json 'limit is 16777216 bytes'
    rm "$BUNDLE/config.json"
}

@test "too many mounts, variables, rules or allow entries are refused" {
    local field item
    while read -r field item; do
        reset_config
        config '.linux.seccomp.defaultAction = "SCMP_ACT_ALLOW"'
        config ".$field = [range(16385) | $item]"
        run sbx_run
        assert_error "$field" 'limit of 16384'
    done <<'END'
mounts {destination: "/mnt", type: "tmpfs"}
process.env "V\(.)=1"
linux.seccomp.syscalls {names: ["read"], action: "SCMP_ACT_LOG"}
linux.resources.devices {allow: false}
END
    reset_config
    write_policy "$(jq -n '.profiles.wide.allow = [range(20000) | "h\(.).example"]')"
    PROFILE=wide run sbx_run
    assert_error allow 'keep to 256'
    rm "$POLICY_FILE"
}

@test "a config at the limits still runs" {
    config '.process.env += [range(16000) | "V\(.)=1"]
        | .mounts += [range(500) | {destination: "/mnt/\(.)", type: "tmpfs"}]'
    workload_sh 'env | grep -c ^V; grep -c " /mnt/" /proc/mounts'
    run -0 sbx_run
    assert_lines 16000 500
}

@test "an /etc/passwd that is huge, a FIFO or a device gives the default home" {
    local passwd=$ROOTFS/etc/passwd make
    workload_sh 'echo "$HOME"'
    for make in "truncate -s 1T $passwd" "mkfifo $passwd" "mknod $passwd c 1 5" \
        "ln -s /proc/kmsg $passwd" "ln -s /proc/self/fd/0 $passwd"; do
        rm "$passwd"
        $make
        run -0 sbx_run
        assert_lines /
    done
}
