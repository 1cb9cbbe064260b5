# bats file_tags=criu,root,own
# A checkpoint of a sandbox with a credential.
load ../credentials/credentials
load checkpoint

# It loads its roots once, before the checkpoint.
CLIENT='
import os, socket, ssl

context = ssl.create_default_context()
while number := input():
    with context.wrap_socket(socket.create_connection(("api.test", 443)), server_hostname="api.test") as peer:
        peer.sendall(b"GET /auth HTTP/1.0\r\nHost: api.test\r\nX-Api-Key: %s\r\n\r\n" % os.environb[b"API_KEY"])
        answer = peer.makefile().read()
    print(number, answer.split()[-1])
'

@test "a checkpoint has no value, and a restored process still trusts the authority" {
    protect
    workload python3 -Iuc "$CLIENT"
    open_input
    sbx_start <"$IN"
    ask 1 '1 authorized'
    sbx checkpoint --tcp-established --image-path "$IMAGES" "$ID"
    grep -rqF "$PLACEHOLDER" "$IMAGES"
    assert_value_nowhere "$IMAGES"
    sbx delete --force "$ID"

    sbx_restore --tcp-established
    ask 2 '2 authorized'
}
