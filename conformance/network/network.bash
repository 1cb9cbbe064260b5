# shellcheck shell=bash
# What the standalone network tests load: a bundle whose outer namespace is the world's near end,
# with this machine's clients, and with a resolv.conf and a hosts file such as an engine would bind.

# shellcheck source=conformance/lib/harness.bash
source "${BASH_SOURCE[0]%/*}/../lib/harness.bash"
# shellcheck source=conformance/network/world.bash
source "${BASH_SOURCE[0]%/*}/world.bash"
# shellcheck source=conformance/policy/records.bash
source "${BASH_SOURCE[0]%/*}/../policy/records.bash"

PROFILE=standard

setup_file() {
    world_start
}

teardown_file() {
    world_stop
}

setup() {
    local folder
    harness_setup
    reset_zone
    echo 'nameserver 203.0.113.53' >resolv.conf
    echo '127.0.0.1 localhost' >hosts
    add_mount bind "$WORK/resolv.conf" /etc/resolv.conf rbind
    add_mount bind "$WORK/hosts" /etc/hosts rbind
    shared_folders
    for folder in "${SHARED[@]}"; do
        add_mount bind "${folder%:*}" "${folder#*:}" rbind ro
    done
    config '.process.env = ["PATH=/usr/bin:/bin"]'
    set_namespace network "/proc/$NEAR/ns/net"
    ((EUID == 0)) || set_namespace user "/proc/$NEAR/ns/user"
}

# shellcheck disable=SC2016 # the sandbox's shell expands these
HELPERS='probe() { python3 -IS /world/probe.py "$@"; }
get() { url=$1; shift; curl -sgf --cacert /world/certificate.pem "$@" "$url/hello" || echo failed; }
'

# sandbox SCRIPT: runs it, with `probe VERB...` and `get URL CURL-FLAG...`, and expects success.
sandbox() {
    workload_sh "$HELPERS$1"
    run -0 --separate-stderr sbx_run
}

allow() {
    SBX_FLAGS+=(--set "allow=$1")
}

# hold HOST [TEXT]: an exec that keeps a connection, and says in held-HOST.out how that ends.
hold() {
    sbx_background exec "$ID" python3 -IS /world/probe.py hold "$@" >"held-$1.out" 2>&1
    await text "held-$1.out" ready
}

# assert_notices NOTICE...: all of them, in order, without the "agentsbx: ".
assert_notices() {
    # A user without a cgroup is told so in every run.
    # shellcheck disable=SC2154 # set by run
    assert_equal "$(sed '/^agentsbx: not enforced/d' <<<"$stderr")" "$(printf '%s\n' "${@/#/agentsbx: }")"
}

# assert_resolver_saw NAME...: and no other.
assert_resolver_saw() {
    local IFS=$'\n'
    assert_equal "$(sort -u "$WORLD/dns.log")" "$*"
}

assert_no_server_reached() {
    assert_equal "$(<"$WORLD/web.log")" ''
}

# Sets GATEWAY to the pid of this file's one gateway.
find_gateway() {
    GATEWAY=$(pgrep --ns $$ --nslist uts --exact agentsbx-gate)
}
