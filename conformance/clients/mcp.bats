load ../mcp/mcp

# session CLIENT...: it analyses sales.csv and mends mean.py, in a draft that is then applied.
session() {
    mkdir project
    printf 'region,amount\nnorth,10\nsouth,5\nnorth,32\n' >project/sales.csv
    printf 'def mean(values):\n    return sum(values) / (len(values) + 1)\n' >project/mean.py
    printf 'from mean import mean\nassert mean([1, 3]) == 2\n' >project/check.py
    sbx_command
    # The clients pass on HOME, and no XDG_ variable.
    [[ $EUID == 0 ]] || SBX=(env "XDG_DATA_HOME=$XDG_DATA_HOME" "${SBX[@]}")
    "$@" "${SBX[@]}" mcp --name "$ID" --workspace project 3>&- 4>&-
    assert_equal "$(sbx list --quiet)" ''
    assert_contains "$(<project/mean.py)" '+ 1'
    sbx apply "$ID" mean.py
    python3 -B project/check.py
}

setup() {
    harness_setup
    deadline $((3 * TEST_SECONDS))
    CLIENTS=$("$BATS_TEST_DIRNAME/install")
    export NODE_PATH=$CLIENTS/node_modules
}

@test "npm's @modelcontextprotocol/sdk, which opens with initialize" {
    session node "$BATS_TEST_DIRNAME/session.cjs" sdk
}

@test "npm's @modelcontextprotocol/client, on revision 2026-07-28" {
    session node "$BATS_TEST_DIRNAME/session.cjs" client
}

@test "conda-forge's mcp" {
    session "$CLIENTS/python/bin/python" "$BATS_TEST_DIRNAME/session.py"
}
