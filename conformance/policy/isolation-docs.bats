#!/usr/bin/env bats
# Holds docs/isolation.md against what the isolations declare.
# bats file_tags=own

load ../lib/harness

# assert_table MEMBER HEADING: the page's table under that heading has exactly the declared rows.
assert_table() {
    local declared
    declared=$(sbx isolations --json | jq -r --arg member "$1" --arg heading "$2" '
        "| \($heading) | \(keys_unsorted | map("`\(.)`") | join(" | ")) |",
        ((.container[$member] | keys_unsorted[]) as $name
            | "| `\($name)` | \(map(.[$member][$name]) | join(" | ")) |")')
    assert_contains "$declared" '| host | guest | guest | host |'
    diff <(sed -n "/^| $2 | /,/^\$/{/^| /p}" "$BATS_TEST_DIRNAME/../../docs/isolation.md") - <<<"$declared"
}

@test "the page lists each key and command under each isolation as it is declared" {
    assert_table keys Key
    assert_table commands Command
}
