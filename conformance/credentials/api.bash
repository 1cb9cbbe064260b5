# shellcheck shell=bash
# Adds an API's host to network/world.bash: a third namespace at 192.0.2.10, with api.py in it. Its
# certificates come from a root of the tests' own, by way of an intermediate one.

CREDENTIALS=$(realpath "${BASH_SOURCE[0]%/*}")
# Not in WORLD, which the sandboxes see.
export API=$TESTBED/api
# The / and + have other spellings in a URL and in JSON.
export VALUE=sk-test/4f9Qx+7ZpL2mWv8RtY3nB6cJ
# shellcheck disable=SC2034 # for the tests
PLACEHOLDER=agentsbx-placeholder-API_KEY STARS=${VALUE//?/*}

# certify NAME ISSUER DAYS EXTENSION: NAME.pem, with the issuer's certificate after it.
certify() {
    openssl req -new -key api.key -subj "/CN=$1" |
        openssl x509 -req -CA "$2.pem" -CAkey api.key -days "$3" -out "$1.pem" \
            -extfile <(printf '%s\n' "$4" authorityKeyIdentifier=keyid:always)
    [[ $2 == root ]] || cat "$2.pem" >>"$1.pem"
}

make_certificates() (
    local authority=$'basicConstraints=critical,CA:TRUE\nkeyUsage=keyCertSign'
    cd "$API" || exit
    openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out api.key
    openssl req -x509 -key api.key -subj /CN=root -addext keyUsage=keyCertSign -out root.pem
    openssl req -x509 -key api.key -subj /CN=unknown.test -addext subjectAltName=DNS:unknown.test \
        -out unknown.test.pem
    certify issuer root 2 "$authority"
    certify api.test issuer 2 subjectAltName=DNS:api.test,DNS:sibling.test
    certify expired.test issuer 0 subjectAltName=DNS:expired.test
) 2>"$API/openssl.out"

# Sets API_HOST to a process in the namespace.
api_connect() {
    mkdir -p "$API"
    make_certificates
    enter_command "$NEAR"
    hold_namespace api "${ENTER[@]}" unshare --net
    export API_HOST=$!
    within "$NEAR" ip -batch - <<END
link add toapi type veth peer name api netns $API_HOST
address add 192.0.2.1/24 dev toapi
link set toapi up
END
    within "$API_HOST" ip -batch - <<END
link set lo up
address add 192.0.2.10/24 dev api
address add 192.0.2.11/24 dev api
link set api up
route add default via 192.0.2.1
END
}

api_start() {
    api_connect
    cp "$CREDENTIALS/client.py" "$WORLD"
    enter_command "$API_HOST"
    "${ENTER[@]}" /usr/bin/python3 -I "$CREDENTIALS/api.py" "$API" >"$API/api.out" 2>&1 3>&- 4>&- &
    WORLD_PIDS="$! $WORLD_PIDS"
    await text "$API/api.out" ready
}

# After reset_zone. No certificate has the name misnamed.test.
api_reset() {
    printf '%s.test 192.0.2.10 30\n' api sibling expired unknown misnamed >>"$WORLD/zone"
    echo "$VALUE" >"$API/value"
    : >"$API/api.log"
    export SSL_CERT_FILE=$API/root.pem
}

# assert_value_sent COUNT: in that many requests.
assert_value_sent() {
    assert_equal "$(grep -cF "$VALUE" "$API/api.log") with the value" "$1 with the value"
}

# assert_value_nowhere PATH...
assert_value_nowhere() {
    assert_equal "$(grep -rlF --devices=skip "$VALUE" "$@" 2>&1)" ''
}
