#!/usr/bin/env bats
# gVisor's network is chosen at its start, before anyone knows whether `update` will open a host.

load isolation

@test "a sandbox that began with no network gains a host, and loses it again" {
    write_policy '{"profiles": {"'"$PROFILE"'": {"ceiling": {"allow": "127.0.0.1:8080"}}}}'
    background /usr/bin/python3 -IS "$NETWORK/probe.py" serve 127.0.0.1:8080 >server.out
    await text server.out ready
    drop_namespace network
    start_probe
    run -1 inside -- wget -qO- http://127.0.0.1:8080
    sbx update --set allow=127.0.0.1:8080 "$ID"
    run -0 inside -- wget -qO- http://127.0.0.1:8080
    assert_lines 'from 127.0.0.1'
    assert_exec '.isolation == "gvisor"'
    sbx update --set allow=none "$ID"
    run -1 inside -- wget -qO- http://127.0.0.1:8080
}
