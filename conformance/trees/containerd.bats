#!/usr/bin/env bats
# containerd 2's own form of configuration. The Kubernetes suite runs it on the older one.
# bats file_tags=root

load ../lib/harness

@test "setup adds to a file of version 3, and containerd 2 reads the runtimes from it" {
    local runtime='.plugins["io.containerd.cri.v1.runtime"].containerd.runtimes["agentsbx-strict"]'
    mkdir -p /etc/containerd
    containerd config default >/etc/containerd/config.toml
    assert_matches "$(head -1 /etc/containerd/config.toml)" '^version = [3-9]'
    "$AGENTSBX" setup containerd --apply
    containerd config dump >dump.toml
    run -0 python3 -c 'import json, tomllib; print(json.dumps(tomllib.load(open("dump.toml", "rb"))))'
    assert_json "$output" "$runtime"' | .runtime_type == "io.containerd.runc.v2"
        and .options.BinaryName == "/etc/agentsbx/runtimes/agentsbx-strict"
        and .pod_annotations == ["io.agentsbx.*"]'
}
