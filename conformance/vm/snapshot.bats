# bats file_tags=criu,root,own
# Snapshots with process memory. conformance/snapshot has those of files alone.
load ../snapshot/snapshot

# An interpreter named "py" that runs each line of the FIFO py.in, and writes to py.out.
start_python() {
    mkfifo py.in
    sbx try --detach --name py --input py.in --output py.out -- \
        python3 -Suc 'while True: exec(input())'
}

# evaluate ID STATEMENT ANSWER: the answer must be new in the output.
evaluate() {
    echo "$2" >"$1.in"
    await text "$1.out" "$3" || fail "no \"$3\" in: $(<"$1.out")"
}

@test "Python with x = 1 is saved, sets x = 2, is rolled back, and has x = 1 and its open file" {
    start_python
    evaluate py 'x = 1; f = open("/note", "w", 1); f.write("one\n"); print("set")' set
    evaluate py 'import fcntl; fcntl.flock(f, fcntl.LOCK_EX); print("locked")' locked
    in_store snapshot py one
    evaluate py 'x = 2; f.write("two\n"); print("now", x)' 'now 2'
    in_store rollback py one
    evaluate py 'f.write("three\n"); print("then", x, open("/note").read().split())' \
        "then 1 ['one', 'three']"
    run -9 sbx exec py flock --nonblock --conflict-exit-code 9 /note true
    assert_json "$(in_store snapshots --format json)" '.[0].kind == "full"'
    assert_equal "$(find "$STORE" -perm /077)" ''
    assert_equal "$(sbx diff py)" 'A /note'

    echo >>"$STORE/one/memory/inventory.img"
    run in_store rollback py one
    assert_error damaged
    evaluate py 'print("still", x)' 'still 1'
}

@test "three forks diverge in memory and files, and none has a network" {
    # So that the host has more than loopback.
    ip link add outside type dummy
    start_python
    evaluate py 'import _socket, os; seen = ["base"]; print("set")' set
    in_store snapshot py one
    for id in a b c; do
        mkfifo "$id.in"
        in_store fork --input "$id.in" --output "$id.out" one "$id"
        # They could not all have this port in one network.
        evaluate "$id" "seen += ['$id']; os.mkdir('/tmp/$id'); s = _socket.socket(); \
            s.bind(('127.0.0.1', 8000)); s.listen(); print('changed')" changed
    done
    report='print(seen, os.listdir("/tmp"), _socket.if_nameindex())'
    for id in a b c; do
        evaluate "$id" "$report" "['base', '$id'] ['$id'] [(1, 'lo')]"
    done
    evaluate py "$report" "['base'] [] [(1, 'lo')]"
}

# assert_unharmed N: the interpreter answers, and the store has only the snapshot "old".
assert_unharmed() {
    evaluate py "print('alive', $1, x, open('/note').read())" "alive $1 2 new"
    assert_equal "$(in_store snapshots --quiet)" old
}

# Starts a snapshot, and returns with CRIU in the middle of it: at the tar that it runs for /dev.
# Sets $! to agentsbx and CRIU to CRIU. A line to the FIFO "go" lets it go on.
snapshot_halfway() {
    rm -f halfway go
    mkfifo go
    mkdir -p slow
    printf '#!/bin/sh\necho $PPID halfway >%s; read _ <%s; rm "$0"; exec /bin/tar "$@"\n' \
        "$WORK/halfway" "$WORK/go" >slow/tar
    chmod +x slow/tar
    PATH=$WORK/slow:$PATH sbx_background snapshot --store "$STORE" py new 2>error
    await text halfway halfway
    read -r CRIU _ <halfway
}

@test "neither kill -9 nor a full disk during a snapshot harms the sandbox or older snapshots" {
    mkdir "$STORE"
    host_mount -t tmpfs tmpfs "$STORE"
    start_python
    evaluate py 'x = 1; open("/note", "w").write("old"); print("set")' set
    in_store snapshot py old
    evaluate py 'x = 2; open("/note", "w").write("new"); print("changed")' changed

    snapshot_halfway
    kill -KILL "$!"
    echo >go
    assert_unharmed 1
    await exit "$CRIU"

    snapshot_halfway
    kill -KILL "$CRIU"
    echo >go
    wait "$!" || true
    assert_contains "$(<error)" 'CRIU killed by SIGKILL'
    assert_unharmed 2

    # At the last step for which the processes stand still.
    SBX_WRAPPER=(strace -o /dev/null -e inject='/^rename:signal=KILL')
    run -137 in_store snapshot py new
    SBX_WRAPPER=()
    assert_unharmed 3

    in_store snapshot --files-only py sweeper
    in_store snapshots rm sweeper
    mount -o "remount,size=$(($(du -sk "$STORE" | cut -f1) + 1000))k" "$STORE"
    run in_store snapshot py new
    assert_error 'No space left'
    assert_unharmed 4
    assert_equal "$(ls -A "$STORE")" old

    in_store rollback py old
    evaluate py 'print("back", x, open("/note").read())' 'back 1 old'
}
