# bats file_tags=own
# shellcheck disable=SC2016 # the workload's variables
load snapshot

@test "an exec's secret stays hidden after a fork, and after a rollback to before it was given" {
    start_idle
    sbx exec --env FIRST_TOKEN=hunter22hunter "$ID" sh -c 'echo "$FIRST_TOKEN" >/kept'
    save one
    sbx exec --env LATER_TOKEN=later-value-1 "$ID" true
    in_store fork one copy
    run -0 --separate-stderr inside 'cat /kept' copy
    assert_lines '**************'
    for _ in 1 2; do
        in_store rollback "$ID" one
        run -0 --separate-stderr inside 'cat /kept; echo later-value-1'
        assert_lines '**************' '*************'
    done
}
