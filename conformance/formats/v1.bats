# What version 1 stored must open in every later release. The files in v1/ never change.
# A snapshot of version 1 is in ../snapshot.
# bats file_tags=own,root,cgroupfs

load ../lib/harness
PROFILE=
V1=$BATS_TEST_DIRNAME/v1

@test "a policy file gives the values that it gave then" {
    local stored
    # The file doesn't set on-overflow, whose default has changed: see CHANGELOG.md.
    stored=$(tail -n 1 "$V1"/records/*.c.stored | jq '.policy | del(.level, .["on-overflow"])')
    write_policy "$(<"$V1/policy.json")"
    assert_json "$(sbx explain --format json)" \
        "(.keys | with_entries(select(.key | in($stored)) | .value |= .value)) == $stored
         and .keys.disk.ceiling == \"20GiB\""
}

@test "records open with every field" {
    mkdir -p "$RECORDS"
    cp -r "$V1/records" "$RECORDS"
    assert_json "$(sbx result sto)" "contains($(tail -n 1 "$V1"/records/*.c.stored))"
    assert_json "$(sbx result --execs sto)" \
        "length == 1 and (.[0] | contains($(tail -n 1 "$V1"/records/*.e.stored)))"
}

@test "the state of a container that has ended is listed and deleted" {
    use_id stored
    mkdir -p "$STATE_ROOT/$ID"
    cp "$V1/state.json" "$STATE_ROOT/$ID"
    assert_json "$(sbx list --format json)" '.[0] | .id == "stored" and .status == "stopped"
        and .bundle == "/run/test/bundle" and .annotations["org.example.owner"] == "tests"'
    sbx delete "$ID"
    assert_nothing_left
}

# bats test_tags=v1
@test "the state of a running container controls it, with the policy that it stored" {
    use_id stored
    PROFILE=standard start_idle
    # Only the processes, and which cgroup trees exist, are this run's. jq would round the numbers.
    python3 - "$V1/state.json" "$STATE_ROOT/$ID/state.json" <<'END'
import json, sys
stored, live = (json.load(open(path)) for path in sys.argv[1:])
stored.update(init=live["init"], supervisor=live["supervisor"])
paths = {tree["mount"]: tree["path"] for tree in live["cgroup"]["trees"]}
stored["cgroup"]["trees"] = [tree for tree in stored["cgroup"]["trees"] if tree["mount"] in paths]
json.dump(stored, open(sys.argv[2], "w"))
END
    rm "$STATE_ROOT/$ID/plan.json"

    run -0 sbx exec "$ID" echo TICKET-123456
    assert_contains "$output" '*************' 'redact=secrets,tokens,ticket'
    run -0 sbx exec "$ID" seq 1000000
    assert_contains "$output" 'bytes dropped]'
    run sbx exec --env AGENTSBX_EXEC_TIMEOUT=6m "$ID" true
    assert_error exec-timeout 5m
    sbx pause "$ID"
    assert_state paused
    sbx resume "$ID"
    sbx kill "$ID" TERM
    assert_exit "$PID" 42
    sbx delete "$ID"
}
