# bats file_tags=criu,root,own
# A persistent sandbox's processes come back. conformance/persist has the rest.
load ../persist/persist

@test "its server and a finished exec's child wake with their memory, twice, and with no notice" {
    mkdir work
    sbx --set root=ephemeral try --persist --detach --name "$ID" --workspace work -- python3 -Sc '
import socket
server, count = socket.create_server(("127.0.0.1", 8000)), 0
log = open("/tmp/log", "w", 1)
while True:
    count += 1
    print(count, file=log)
    server.accept()[0].send(b"%d\n" % count)'
    ask() { sbx exec "$ID" bash -c 'until cat </dev/tcp/127.0.0.1/8000; do :; done 2>/dev/null'; }
    assert_equal "$(ask)" 1
    sbx exec "$ID" sh -c 'setsid sleep 600 </dev/null >/dev/null 2>&1 &'
    for count in 2 3; do
        run -0 sbx suspend "$ID"
        assert_lines
        assert_asleep
        run -0 ask
        assert_lines "$count"
    done
    run -0 sbx exec "$ID" sh -c 'pgrep -c sleep; head -n 3 /tmp/log; echo >file; chmod 600 file'
    assert_lines 1 1 2 3
    [[ ! -e $DATA_FOLDER/sandboxes/$ID/memory ]]
}

@test "images that CRIU cannot restore cost the processes, and not the files" {
    persist --detach -- sh -c 'echo kept >/note; exec payload idle'
    sbx exec "$ID" sh -c 'until pidof payload; do :; done'
    sbx suspend "$ID"
    : >"$DATA_FOLDER/sandboxes/$ID/memory/inventory.img"
    run -0 --separate-stderr sbx exec "$ID" cat /note
    assert_lines kept
    assert_contains "$stderr" 'processes were lost' CRIU
}

@test "a running exec is ended and named, and the other processes come back" {
    persist --detach -- payload idle
    sbx exec "$ID" sh -c 'until pidof payload; do :; done'
    server=$(sbx exec --background "$ID" sh -c 'sleep 600 & exec sleep 601')
    run -0 sbx suspend "$ID"
    assert_lines
    assert_asleep
    run -0 --separate-stderr sbx exec "$ID" sh -c 'pidof payload | wc -w; pidof sleep | wc -w'
    assert_lines 1 0
    assert_contains "$stderr" "$server (sh -c sleep 600 & exec sleep 601)"
    assert_lacks "$stderr" 'processes were lost'
}
