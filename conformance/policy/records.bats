# Records, `result`, the audit log, the violation hook, and redaction.
# bats file_tags=own

load ../lib/harness
load records
PROFILE=standard

# write_hook SCRIPT
write_hook() {
    printf '#!/bin/sh\n%s\n' "$1" >"$WORK/hook"
    chmod +x "$WORK/hook"
    SBX_FLAGS+=(--set "on-violation=$WORK/hook")
}

# bats test_tags=vm
@test "a record has every field, outlives delete, and is private" {
    workload sh -c 'echo out; echo error >&2; exit 3'
    run -3 --separate-stderr sbx_run
    assert_record 'keys_unsorted == ["version", "id", "args", "reason", "exitCode", "signal",
            "startedAt", "wallSeconds", "cpuSeconds", "peakMemoryBytes", "stdout", "stderr",
            "violations", "notices", "isolation", "selfReported", "policy", "unenforced"]
        and .isolation == "container" and .selfReported == []
        and .version == 1 and .args[0] == "sh" and .reason == "exited" and .exitCode == 3
        and .signal == null and .peakMemoryBytes > 0 and .policy.timeout == "30m"
        and (.startedAt | test("^\\d{4}-\\d\\d-\\d\\dT[0-9:]{8}\\.\\d{3}Z$"))
        and .stdout == {bytes: 4, droppedBytes: 0, redactions: 0} and .stderr.bytes == 6'
    assert_equal "$(find "$RECORDS" ! -type l -perm /077)" ''
}

@test "a signal, a failed start and a lost supervisor each have their reason" {
    workload_sh 'kill -SEGV $$'
    run -139 sbx_run
    assert_record '.reason == "signaled" and .signal == 11 and .exitCode == 139'
    workload missing
    run ! sbx_run
    assert_record '.reason == "start-failed" and .exitCode == null and .args == ["missing"]'
    start_idle
    run sbx result "$ID"
    assert_error 'has not ended'
    assert_matches "$output" 'no record yet$'
    find_supervisor
    kill -KILL "$SUPERVISOR"
    await exit "$SUPERVISOR" "$PID"
    assert_record '.reason == "supervisor-lost" and .args == ["payload", "idle"]'
}

@test "execs are listed oldest first, and an id that is used again starts afresh" {
    start_idle
    assert_equal "$(sbx result --execs "$ID")" '[]'
    sbx exec "$ID" echo first
    run -1 sbx exec "$ID" false
    run ! sbx exec "$ID" missing
    sbx delete --force "$ID"
    assert_json "$(sbx result --execs "$ID")" 'map([.args[0], .reason, .exitCode]) ==
        [["echo", "exited", 0], ["false", "exited", 1], ["missing", "start-failed", null]]'
    workload true
    sbx_run
    assert_equal "$(sbx result --execs "$ID")" '[]'
}

@test "result takes a unique prefix, and says what is wrong with another" {
    local own=$ID suffix
    for suffix in abc abd ab; do
        use_id "$own-$suffix"
        sbx_run
    done
    assert_json "$(sbx result "$own-ab")" ".id == \"$own-ab\""
    run sbx result "$own-a"
    assert_error "could be $own-ab or $own-ab"
    use_id "$own-xyz"
    sbx_run
    assert_json "$(sbx result "$own-x")" ".id == \"$own-xyz\""
    run sbx result ../nothing
    assert_error 'no record'
}

@test "--records moves them, one that can't be kept fails create, and level off keeps none" {
    PROFILE=off sbx_run
    run sbx result "$ID"
    assert_error 'no record'
    SBX_FLAGS=(--records "$WORK/elsewhere")
    sbx_run
    assert_record '.reason == "exited"'
    [[ -s $WORK/elsewhere/audit.jsonl ]]
    SBX_FLAGS=(--records "$BUNDLE/config.json")
    run sbx_run
    assert_error 'cannot keep a record' --records
}

# bats test_tags=root
@test "a records folder that is read-only or full fails create, and the workload never runs" {
    workload touch /ran
    SBX_FLAGS=(--records "$WORK/small")
    mkdir small
    host_mount -t tmpfs -o size=4k,ro tmpfs "$WORK/small"
    run sbx_run
    assert_error "cannot keep a record in $WORK/small (EROFS)"
    mount -o remount,rw small
    echo full >small/filler
    run sbx_run
    assert_error "cannot keep a record in $WORK/small (ENOSPC)"
    assert_equal "$(find small/sandboxes ! -type d)" ''
    [[ ! -e $ROOTFS/ran ]]
}

# bats test_tags=root
@test "a disk that fills during a run spoils neither its deadline, its record nor the audit log" {
    RECORDS=$WORK/small
    mkdir small
    host_mount -t tmpfs -o size=12k tmpfs "$RECORDS"
    echo third page >small/filler
    SBX_FLAGS=(--records "$RECORDS" --set timeout=100ms)
    # The first line of each file nearly fills its page.
    printf -v padding %03000d 0
    workload payload idle "$padding"
    sbx_create
    printf '%0900s' '' >small/audit.jsonl
    sbx start "$ID"
    assert_exit "$PID" 124
    assert_record '.reason == "timeout" and .args[2] != null'
    sbx delete "$ID"
    rm -r small/filler small/sandboxes
    workload true
    SBX_FLAGS=(--records "$RECORDS")
    sbx_run
    assert_audit 'map(.reason // .event) == ["start", "start", "exited"]'
}

@test "secrets are hidden in both streams, with a notice, even when written in pieces" {
    add_env MY_API_KEY=hunter22hunter SHORT_TOKEN=short
    # shellcheck disable=SC2016 # for the workload's shell
    workload_sh 'printf "a hunter2"; echo "2hunter $SHORT_TOKEN"; echo "$MY_API_KEY" >&2'
    run -0 --separate-stderr sbx_run
    assert_lines 'a ************** short'
    assert_lacks "$stderr" hunter
    assert_outcome exited redact
    assert_record '.stdout.redactions == 1 and .stderr.redactions == 1'
}

@test "an exec's output hides the container's secrets, and what the exec asks for" {
    add_env MY_PASSWORD=hunter22hunter
    start_idle
    run -0 --separate-stderr sbx exec --env AGENTSBX_REDACT=secrets,pii "$ID" \
        echo hunter22hunter a@example.org
    assert_lines '************** *************'
    run -1 grep -r 'hunter22\|a@example' "$RECORDS"
}

@test "records and the audit log hide secrets even with redact=none" {
    SBX_FLAGS=(--set redact=none)
    add_env MY_SECRET=hunter22hunter
    workload echo hunter22hunter
    run -0 sbx_run
    assert_lines hunter22hunter
    assert_record '.args == ["echo", "**************"]'
    run -1 grep -r hunter22 "$RECORDS"
}

@test "a pattern that doesn't compile is refused by name" {
    write_policy '{"patterns": {"ticket": "a(b"}}'
    SBX_FLAGS=(--set redact=ticket)
    run sbx_run
    assert_error ticket parenthesis
}

@test "a workload's text stays text, and long arguments are cut" {
    local text=$'"},\n{"event":"end"}\e[2J\x7f\xc2\x9b$(id)'
    start_idle
    sbx exec "$ID" true "$text" $'\xff' "$(printf '%0100000d' 0)"
    assert_equal "$(sbx result --execs "$ID" | jq -r '.[0].args[1]')" "$text"
    assert_json "$(sbx result --execs "$ID")" '.[0].args[3] | length < 17000 and endswith("...")'
    assert_audit 'map([.event, .exec != null]) == [["start", false], ["start", true], ["end", true]]'
    sbx result --execs "$ID" >printed
    LC_ALL=C run -1 grep -r $'[\e\x7f\x9b\xff]' "$RECORDS" printed
}

@test "the hook gets each violation as the audit log has it" {
    SBX_FLAGS=(--set output=1 --set output-tail=0)
    write_hook "cat >$WORK/draft; mv $WORK/draft $WORK/heard; echo noise; exit 1"
    workload echo abc
    run -123 sbx_run
    assert_lacks "$output" noise
    await file "$WORK/heard"
    assert_json "$(<"$WORK/heard")" \
        "[.id, .event, .key, .detail] == [\"$ID\", \"violation\", \"output\", \"stdout\"]"
    grep -qFx "$(<"$WORK/heard")" "$RECORDS/audit.jsonl"
    await text "$RECORDS/audit.jsonl" '"event":"hook-failed","exec":null,"error":"exit code 1"'
}

@test "a hook that is missing changes nothing for the command, and is logged" {
    SBX_FLAGS=(--set timeout=100ms --set "on-violation=$WORK/missing")
    workload payload idle
    run -124 sbx_run
    await text "$RECORDS/audit.jsonl" '"error":"exit code 127"'
}

@test "a hook that hangs holds up nothing, and is killed with its children" {
    SBX_FLAGS=(--set output=1 --set output-tail=0)
    write_hook "$(command -v payload) idle & echo \$! \$\$ ready >$WORK/pids; wait"
    workload echo abc
    run -123 sbx_run
    await text "$WORK/pids" ready
    read -r child hook _ <"$WORK/pids"
    assert_record '.reason == "output"'
    kill -0 "$child" "$hook"
    await exit "$child" "$hook"
    await text "$RECORDS/audit.jsonl" '"error":"timed out"'
}

@test "a pod's termination message gives the reason" {
    SBX_FLAGS=(--set timeout=100ms)
    touch "$WORK/termination"
    annotate io.kubernetes.cri.container-type container
    add_mount bind "$WORK/termination" /dev/termination-log bind rw
    workload payload idle
    run -124 sbx_run
    assert_equal "$(<"$WORK/termination")" 'agentsbx: stopped by timeout=100ms'
}
