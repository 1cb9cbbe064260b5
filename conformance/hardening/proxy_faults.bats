# A failure or a kill at each system call of a run with a credential. proxy_faults.py has the rules.
# `make check` takes a sample of the calls, and `make check-faults` takes them all.
# bats file_tags=own,root,v1,cgroupfs

load ../credentials/credentials
export FAULT_STRIDE=${FAULT_STRIDE:-251}

sweep() {
    local mode
    deadline $((TEST_SECONDS * 60))
    mkdir -m 777 seen
    add_mount bind "$WORK/seen" /seen bind nosuid
    protect
    # A file, since standard output is redacted anyway.
    workload_sh "$HELPERS"'{ env; call https://api.test/echo -im 5; call https://api.test/auth -m 5; } >/seen/report'
    sbx_command
    for mode in fail kill; do
        /usr/bin/python3 -B "$BATS_TEST_DIRNAME/proxy_faults.py" run "$mode" "$BUNDLE" "${SBX[@]}" 3>&- 4>&-
    done
}

@test "no fault in the runtime, the gateway or the proxy gives a credential away" {
    sweep
}

@test "the proxy does not wait for an answer that its supervisor could not send" {
    FAULT_IN='0\.2' FAULT_AT=sendmsg FAULT_STRIDE=1 sweep
}
