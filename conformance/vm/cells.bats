# bats file_tags=criu,root,own
# Interpreters in snapshots with memory. conformance/cells has the rest.
load ../cells/cells

@test "a fork has the parent's variables and random numbers of its own, and so has a wake" {
    SBX_FLAGS=(--set root=ephemeral)
    start_box --persist
    assert_value "$(py 'import random; n = 41; n')" 41
    py 'import random; random.seed(0)' --context seeded
    assert_value "$(js 'let n = 1; Math.random(); n')" 1
    sbx snapshot "$ID" saved
    sbx fork saved child
    assert_value "$(ID=child py 'n += 1; print(n); n')" 42
    assert_value "$(ID=child js n)" 1
    [[ $(ID=child py 'random.random()' | jq .value) != "$(py 'random.random()' | jq .value)" ]]
    [[ $(ID=child js 'Math.random()' | jq .value) != "$(js 'Math.random()' | jq .value)" ]]
    assert_value "$(ID=child py 'random.random()' --context seeded)" 0.8444218515250481
    assert_json "$(ID=child py 'while True: pass' --timeout "$SHORT")" '.stateLost == false'

    sbx suspend "$ID"
    assert_value "$(py n)" 41
}
