#!/usr/bin/env bats
# gVisor through Podman, as `setup podman` registers it.
# shellcheck disable=SC2154 # bats' run sets stderr

load ../podman/suite

@test "podman run, exec and stop work on gVisor's kernel, under the policy" {
    run -7 --separate-stderr podman run --rm -i --runtime agentsbx-gvisor "$IMAGE" \
        sh -c 'cat; uname -r >&2; exit 7' <<<in
    assert_equal "$output/$stderr" in/4.4.0
    podman_idle --runtime agentsbx-gvisor
    run -123 podman exec --user 1000 -e AGENTSBX_OUTPUT=1k box sh -c 'id -u; seq 100000'
    assert_matches "$output" $'(^|\n)1000\n.*bytes dropped'
    podman stop box
    assert_json "$(podman_record box)" '.isolation == "gvisor" and .exitCode == 42'
}
