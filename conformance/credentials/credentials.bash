# shellcheck shell=bash
# What the tests of credentials load: the network tests' bundle, with the API of api.bash.

# shellcheck source=conformance/network/network.bash
source "${BASH_SOURCE[0]%/*}/../network/network.bash"
# shellcheck source=conformance/credentials/api.bash
source "${BASH_SOURCE[0]%/*}/api.bash"

setup_file() {
    world_start
    api_start
}

eval "network_$(declare -f setup)"

setup() {
    network_setup
    api_reset
    add_mount tmpfs tmpfs /tmp mode=1777
}

# shellcheck disable=SC2016 # the sandbox's shell expands these
HELPERS+='client() { python3 -I /world/client.py "$@"; }
call() { url=$1; shift; curl -s -H "Authorization: Bearer $API_KEY" "$@" "$url" || echo failed; }
'

# The usual sandbox: its own variable API_KEY is for api.test, and it may reach more.
protect() {
    add_env "API_KEY=$VALUE"
    SBX_FLAGS+=(--set "credentials=${1:-API_KEY@api.test}" --set 'allow=*.test:*')
}

# inside SCRIPT: in the running sandbox ID, with the same helpers as `sandbox`.
inside() {
    run -0 --separate-stderr sbx exec "$ID" sh -c "$HELPERS$1"
}

# From here on, the runtime's own network is the world's, as `try` needs. For root.
enter_world() {
    SBX_WRAPPER=(nsenter --target "$NEAR" --net)
    rm -f /etc/resolv.conf
    cp resolv.conf /etc/resolv.conf
}

# Sets PROXY to the pid of this file's one proxy.
find_proxy() {
    PROXY=$(pgrep --ns $$ --nslist uts --exact agentsbx-proxy)
}
