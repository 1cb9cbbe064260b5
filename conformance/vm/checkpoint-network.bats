# bats file_tags=criu,root,own
# A sandbox with `allow`, whose gateway is no part of a checkpoint.
load ../network/network
load checkpoint

INTERPRETER='
import _socket

def dial(host):
    peer = _socket.socket()
    peer.connect((host, 80))
    return peer

def get(peer):
    try:
        peer = dial(peer) if isinstance(peer, str) else peer
        peer.send(b"GET /hello HTTP/1.0\r\nHost: web.test\r\n\r\n")
        return "served" if peer.recv(100).startswith(b"HTTP") else "failed"
    except OSError:
        return "failed"

while True:
    try:
        exec(input())
    except ConnectionError as error:
        print(type(error).__name__)
'

@test "a restored sandbox reaches what it was allowed and no more, and no old address misleads it" {
    allow web.test,git.test
    workload python3 -ISuc "$INTERPRETER"
    open_input
    sbx_start <"$IN"
    ask 'old = _socket.gethostbyname("web.test"); held = dial(old); print(1, get(old))' '1 served'

    sbx checkpoint --leave-running --tcp-established --image-path "$IMAGES" "$ID"
    ask 'print(2, get(held))' '2 served'
    sbx delete --force "$ID"
    assert_lacks "$(within "$NEAR" iptables-save)" CRIU

    SBX_FLAGS=()
    reset_zone
    sbx_restore --tcp-established
    ask 'held.recv(1)' ConnectionResetError
    ask 'print(*map(get, [old, "git.test", "web.test", "other.test", "198.51.100.7"]))' \
        'failed served served failed failed'
    assert_resolver_saw git.test web.test
    await text "$ERR" other.test
}
