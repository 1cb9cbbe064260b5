# bats file_tags=own
load snapshot

round_trip() {
    mkdir -p given/sub given/empty
    head -c 300000 /dev/urandom >given/sub/data
    printf '#!/bin/sh\necho ran\n' >given/script
    chmod 755 given/script
    ln -s sub/data given/link
    ln given/script given/same
    start_idle
    sbx cp given "$ID:/tmp"
    assert_equal "$(inside '/tmp/given/script; stat -c %u /tmp/given/sub/data')" $'ran\n0'
    sbx cp "$ID:/tmp/given" back
    diff -r given back
    assert_equal "$(describe_tree back)" "$(describe_tree given)"
    assert_equal "$(stat -c %u:%h back/same)" "$EUID:2"
}

# bats test_tags=vm
@test "a folder goes in and comes out the same" {
    round_trip
}

@test "so it does in a user namespace" {
    use_user_namespace
    round_trip
}

@test "and at level off" {
    PROFILE=off SBX_FLAGS=()
    round_trip
}

@test "the destination is named as cp(1) names it, and folders are merged" {
    start_idle
    mkdir -p out/folder
    echo mine >out/folder/mine
    echo old | tee out/folder/one >out/file
    sbx cp "$ID:/image/kept" out
    sbx cp "$ID:image/changed" out/file
    sbx cp "$ID:/image/folder" out/
    sbx cp "$ID:/image/other/." out
    run -0 grep -r . out
    assert_equal "$(sort <<<"$output")" "$(printf 'out/%s\n' file:changed \
        folder/below/two:folder/below/two folder/mine:mine folder/one:folder/one kept:kept \
        three:other/three)"
}

# bats test_tags=root
@test "what goes in belongs to the sandbox's user, and respects a read-only root" {
    SBX_FLAGS=() PROFILE=strict
    start_idle
    echo given >file
    sbx cp file "$ID:/tmp"
    assert_equal "$(inside 'echo more >>/tmp/file; stat -c %u:%g /tmp/file')" 65534:65534
    run sbx cp file "$ID:/image"
    assert_error 'read-only file system'
}

@test "links resolve inside the sandbox, both ways" {
    mkdir host
    echo host >host/file
    start_idle
    inside "mkdir -p $WORK/host; echo sandbox >$WORK/host/file
        ln -s $WORK/host /absolute; ln -s ../../../../../..$WORK/host /image/climbing"
    sbx cp "$ID:/absolute/file" one
    sbx cp "$ID:/../../image/climbing/file" two
    assert_equal "$(cat one two)" $'sandbox\nsandbox'
    sbx cp one "$ID:/absolute"
    assert_equal "$(ls host)" file
    assert_equal "$(inside 'cat /absolute/one')" sandbox
    run sbx cp "$ID:/proc/1/root/image/kept" three
    assert_error /proc/1/root
    run sbx cp "$ID:/proc/version" three
    assert_error "kernel's own"
}

@test "a sandbox that swaps a folder for a link gets no file of the host read or written" {
    mkdir host out
    echo host >host/file
    workload_sh "mkdir -p /tmp/d/swapped $WORK/host; ln -s $WORK/host /tmp/d/link
        echo sandbox | tee $WORK/host/file >/tmp/d/swapped/file
        exec payload exchange /tmp/d/swapped /tmp/d/link"
    sbx_start
    await text "$OUT" ready
    for n in {1..15}; do
        sbx cp "$ID:/tmp/d/swapped/file" "out/file$n"
        sbx cp "$ID:/tmp/d" "out/folder$n" 2>/dev/null
        sbx cp "out/file$n" "$ID:/tmp/d/swapped/new"
    done
    assert_equal "$(grep -Rh . out | sort -u)" sandbox
    assert_equal "$(ls host)" file
}

# bats test_tags=root
@test "no device, FIFO, set-id bit or link that leads out is made" {
    mkdir -p "$ROOTFS"/bad/sub
    mknod "$ROOTFS/bad/device" c 1 3
    start_idle
    inside 'cd /bad; mkfifo fifo; echo >program; chmod 6755 program; chmod 2777 sub
        ln -s /etc/passwd absolute; ln -s ../../bad sub/climbing; ln -s ../program sub/inner
        ln -s .. sub/top; ln -s sub/top/.. chained'
    run -0 sbx cp "$ID:/bad" out
    assert_contains "$output" device fifo absolute sub/climbing chained
    run -0 find out -mindepth 1 -printf '%P %y %m\n'
    assert_equal "$(sort <<<"$output")" $'program f 755\nsub d 755\nsub/inner l 777\nsub/top l 777'
    run sbx cp "$ID:/bad/fifo" fifo
    assert_error FIFO
}

@test "a link already at the destination is not written through, nor linked to" {
    mkdir out elsewhere
    echo untouched >elsewhere/file
    ln -s ../elsewhere/file out/kept
    ln -s ../elsewhere out/folder
    start_idle
    run sbx cp "$ID:/image/." out
    assert_error folder
    assert_equal "$(ls -A out)" $'folder\nkept'

    inside 'rm -r /image/folder; ln -s folder/file /image/through'
    run -0 sbx cp "$ID:/image/." out
    assert_contains "$output" through
    [[ ! -L out/through ]]
    assert_equal "$(cat out/kept elsewhere/*)" $'kept\nuntouched'

    mkfifo fifo
    run sbx cp "$ID:/image/kept" fifo
    assert_error 'not replaced'
}

@test "size and file count have limits, which flags move, and a refusal leaves nothing" {
    start_idle
    inside 'mkdir /big; echo >/big/small; truncate -s 2G /big/sparse'
    mkdir out
    run sbx cp "$ID:/big" out
    assert_error 1GiB --max-size
    run sbx cp --max-files 2 --max-size none "$ID:/big" out
    assert_error --max-files
    assert_equal "$(ls -A out)" ''
    sbx cp --max-size 3G --max-files 3 "$ID:/big" out
    assert_equal "$(stat -c '%s %b' out/big/sparse)" '2147483648 0'
}

# bats test_tags=root
@test "a full disk on either side leaves no partial file, and the old one whole" {
    SBX_FLAGS+=(--set disk=1m)
    mkdir small
    host_mount -t tmpfs -o size=64k tmpfs "$WORK/small"
    echo old >small/file
    head -c 2000000 /dev/zero >"$ROOTFS/large"
    start_idle
    run sbx cp "$ID:/large" small/file
    assert_error 'no space left'
    assert_equal "$(ls -A small && cat small/file)" $'file\nold'
    run sbx cp "$ROOTFS/large" "$ID:/image/kept"
    assert_error 'no space left'
    run -0 sbx diff "$ID"
    assert_lines 'C /image'
}

@test "a copy that is killed leaves no partial file" {
    head -c 2000000 /dev/zero >"$ROOTFS/large"
    start_idle
    mkdir out
    SBX_WRAPPER=(inject "$WORK/calls" 0 0 kill)
    sbx cp "$ID:/large" out/file
    echo old >out/file
    halfway=$(awk '$1 == "0" && $3 == "pread64" && ++n == 8 { print $2 }' calls)
    SBX_WRAPPER=(inject /dev/null 0 "$halfway" kill)
    # `run` returns once the process that writes has let go of standard error.
    run -137 sbx cp "$ID:/large" out/file
    assert_equal "$(ls -A out && cat out/file)" $'file\nold'
}

@test "a copy into its own source ends" {
    mkdir shared
    echo >shared/file
    add_mount bind "$WORK/shared" /mnt bind
    start_idle
    sbx cp "$ID:/mnt" shared/copy
    assert_equal "$(ls -A shared/copy)" file
}

@test "bad requests get one line" {
    start_idle
    run sbx cp one two
    assert_error ID:PATH
    run sbx cp "$ID:/missing" out
    assert_error /missing 'no such file'
    run sbx cp "$ID:/image/kept" missing/
    assert_error slash
    run sbx cp --max-size lots "$ID:/image" out
    assert_error --max-size lots
    inside 'mkdir -p /deep$(printf "/d%.0s" $(seq 300))'
    run sbx cp "$ID:/deep" out
    assert_error 'limit of 256'
    assert_lacks "$(ls -A)" .agentsbx-cp missing
    [[ ! -e out ]]
}

@test "cp works both ways after the sandbox has ended, until delete" {
    start_idle
    inside 'echo result >/result'
    sbx kill "$ID" KILL
    await exit "$PID"
    sbx cp "$ID:/result" out
    assert_equal "$(<out)" result
    sbx cp out "$ID:/again"
    assert_contains "$(sbx diff "$ID")" 'A /again'
}
