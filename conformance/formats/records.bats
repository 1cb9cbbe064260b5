# Records of version 1 beside those of today, as after an upgrade. The files in v1/ never change.
# bats file_tags=own

load ../lib/harness
PROFILE=standard
V1=$BATS_TEST_DIRNAME/v1

# old_name KIND: what version 1 would call a record that begins now.
old_name() {
    printf '%s/records/%016x.%s.%s' "$RECORDS" "$(date +%s%N)" "$1" "$ID"
}

@test "a sandbox whose supervisor is of version 1 has its old and new records together" {
    local main file
    use_id stored
    start_idle
    # That supervisor has written its first line, and holds the lock.
    rm -r "$RECORDS/sandboxes"
    mkdir "$RECORDS/records"
    main=$(old_name c)
    exec {file}>"$main"
    flock "$file"
    head -n 1 "$V1"/records/*.c.stored >&"$file"
    cp "$V1"/records/*.e.stored "$(old_name e)"
    sbx exec "$ID" echo new

    assert_json "$(sbx result --execs "$ID")" \
        "length == 2 and .[0] == $(tail -n 1 "$V1"/records/*.e.stored) and .[1].args[1] == \"new\""
    run sbx result "$ID"
    assert_error 'has not ended'
    tail -n 1 "$V1"/records/*.c.stored >&"$file"
    flock --unlock "$file"
    assert_json "$(sbx result "$ID")" ". == $(tail -n 1 "$main")"
}

@test "an id of version 1 that is used again starts afresh" {
    use_id stored
    mkdir -p "$RECORDS"
    cp -r "$V1/records" "$RECORDS"
    workload echo again
    sbx_run
    assert_json "$(sbx result sto)" '.args == ["echo", "again"]'
    assert_equal "$(sbx result --execs "$ID")" '[]'
}
