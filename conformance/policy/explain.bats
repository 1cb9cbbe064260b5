#!/usr/bin/env bats
# bats file_tags=own

load ../lib/harness
PROFILE=

@test "explain gives each key's value, ceiling and source" {
    write_policy '{"default": "build", "profiles": {"build": {"allow": "Pkgs.test.",
                   "ceiling": {"disk": "20g"}}}}'
    SBX_FLAGS=(--set timeout=90)
    run -0 sbx explain
    assert_equal "${lines[0]}" 'Profile build, level standard.'
    assert_matches "$output" $'\nallow +pkgs.test +pkgs.test +profile build\n'
    assert_matches "$output" $'\ntimeout +1m30s +1m30s +--set\n'
    assert_matches "$output" $'\ndisk +4GiB +20GiB +level standard\n'
    run -0 sbx explain --format json
    assert_json "$output" '.version == 1 and .profile == "build" and (.keys | length) == 26
        and .keys.disk == {value: "4GiB", ceiling: "20GiB", source: "level standard"}
        and (has("changes") | not)'
}

# bats test_tags=root
@test "with a bundle it weighs the requests and lists the changes" {
    add_env AGENTSBX_CPUS=0.5 DB_PASSWORD=not-to-be-shown
    add_capabilities CAP_NET_RAW
    config '.linux.resources.memory.limit = 67108864'
    run -0 sbx explain --bundle "$BUNDLE" --format json
    assert_json "$output" '.keys.cpus.source == "variable AGENTSBX_CPUS" and .unenforced == []
        and .keys.memory.value == "64MiB" and .keys.memory.source == "config"'
    assert_json "$output" '.changes | INDEX(.path) |
        .["linux.resources.cpu.quota"] == {path: "linux.resources.cpu.quota", from: null, to: 50000}
        and .["process.capabilities.bounding"].removed == ["CAP_NET_RAW"]
        and .["process.env"].removed == ["AGENTSBX_CPUS=0.5"]
        and (has("linux.resources.memory.limit") | not)'
    run -0 sbx explain --bundle "$BUNDLE"
    assert_contains "$output" 'linux.resources.memory.swap: unset -> 67108864' \
        'process.capabilities.effective: removes CAP_NET_RAW'
    assert_lacks "$output" not-to-be-shown
    PROFILE=off run -0 sbx explain --bundle "$BUNDLE" --format json
    assert_json "$output" '.level == "off" and .changes == []'
}

@test "it fails where create would, and works beside a running container" {
    start_idle
    run -0 sbx explain --bundle "$BUNDLE"
    add_capabilities CAP_SYS_ADMIN
    run sbx explain --bundle "$BUNDLE"
    assert_error CAP_SYS_ADMIN privileges=engine
    run sbx explain --format yaml
    assert_error json
    write_policy '{"patterns": {"unused": "a("}}'
    run sbx explain
    assert_error '"unused"' parenthesis
}

# bats test_tags=rootless
@test "a user's own policy file comes first" {
    write_policy '{"default": "light"}'
    run -0 sbx explain --format json
    assert_json "$output" '.level == "light"'
}
