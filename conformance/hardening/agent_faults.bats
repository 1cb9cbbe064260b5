# A failure or a kill at each system call of what an agent uses. agent_faults.py has the rules.
# `make check` takes a sample of the calls, and `make check-faults` takes them all.
# bats file_tags=own,root,v1,cgroupfs

load ../persist/persist
export FAULT_STRIDE=${FAULT_STRIDE:-251}

sweep() {
    local mode status=0
    deadline $((TEST_SECONDS * 60))
    without_criu
    sbx_command
    for mode in fail kill; do
        /usr/bin/python3 -B "$BATS_TEST_DIRNAME/agent_faults.py" "$1" "$mode" "$BUNDLE" "${SBX[@]}" \
            3>&- 4>&- || status=1
    done
    return "$status"
}

@test "no fault in a run on a draft changes the host's folder" {
    sweep draft
}

@test "apply is all or nothing after a fault at any call" {
    sweep apply
}

@test "a persistent sandbox keeps its files through a fault in its wake" {
    sweep wake
}

@test "a persistent sandbox keeps its files through a fault in suspend" {
    sweep suspend
}

@test "the next cell runs after a fault at any call of a cell" {
    sweep cell
}

@test "a cell whose code or result could not be sent neither waits nor succeeds" {
    FAULT_IN='0\.1' FAULT_AT=sendto FAULT_STRIDE=1 sweep cell
}

@test "the MCP server answers truly or ends after a fault at any call" {
    sweep mcp
}

@test "the MCP server loses no call and no sandbox to a failed read or write" {
    FAULT_IN='0|0\.3' FAULT_AT='read|write' FAULT_STRIDE=1 sweep mcp
}

@test "E2B's server starts again with its sandboxes after a fault at any call" {
    sweep serve
}

@test "no child of E2B's server goes on after it could not close descriptors or pass on a request" {
    FAULT_IN='0\.[0-9]+' FAULT_AT='close_range|sendto' FAULT_STRIDE=1 sweep serve
}
