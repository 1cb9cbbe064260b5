# bats file_tags=own
# What the runtime does around a cell, in any language.
load cells

@test "each cell has a record and audit entries, with its warnings, which block nothing" {
    start_box
    result=$(py $'import re, subprocess\nre.compile("x")\neval("1") # \xe2\x80\xae')
    assert_value "$result" 1
    warnings='[{kind: "process", construct: "subprocess", line: 1},
        {kind: "eval", construct: "eval", line: 3}, {kind: "bidi", construct: "U+202E", line: 3}]'
    exec_id=$(jq -r .record.execId <<<"$result")
    stored=$(sbx result --exec "$exec_id" "$ID")
    assert_json "$stored" ". == $(jq -c .record <<<"$result") and .warnings == $warnings"
    assert_json "$stored" '.args[:2] == ["cell", "python"] and .cell.context == "default"'
    assert_json "$(grep "$exec_id" "$RECORDS/audit.jsonl" | jq -s .)" \
        "map(.event) == [\"start\", \"end\"] and .[0].warnings == $warnings"
    assert_json "$(py 'import ctypes, socket')" '[.record.warnings[].kind] == ["ctypes", "socket"]'
    assert_json "$(py 'pocket = subprocessed = 1')" '.record.warnings == []'
    assert_json "$(js 'require("node:net"); net = 1; /a/.exec("")')" \
        '.record.warnings == [{kind: "socket", construct: "net", line: 1}]'
    assert_contains "$(py 'socket.create_connection(("192.0.2.1", 80))')" network=isolated
    assert_json "$(py '1 / 0')" '.notices == []'
}

@test "code that is too large or not text, and other bad input, is refused in one line" {
    SBX_FLAGS=(--set code-size=1k)
    start_box
    assert_value "$(py "n = 1; n$(printf '%1015s' '')")" 1
    refused() {
        run -255 sbx cell "${@:2}"
        assert_error "$1"
    }
    refused code-size=1KiB "$ID" <<<"n = 2; n$(printf '%1016s' '')"
    refused code-size "$ID" </dev/zero
    refused 'line 2 of the code has the byte 0xe9' "$ID" <<<$'n = 3\n"caf\xe9"'
    refused 0x00 "$ID" < <(printf 'n = 4\0')
    refused 'python or javascript' --language ruby "$ID" <<<n
    refused 'no name for a context' --context ../x "$ID" <<<n
    refused timeout --timeout soon "$ID" <<<n
    refused ceiling --timeout 100h "$ID" <<<n
    refused 'does not exist' absent <<<n
    assert_json "$(py n --language ruby 2>/dev/null)" 'keys == ["error"]'
    assert_value "$(py n)" 1

    sbx try --detach --name bare --rootfs "$ROOTFS" -- payload idle
    refused 'has no python3' bare <<<1
}

@test "a cell whose output cannot be written is no success" {
    start_box
    run -123 sbx_to_full cell "$ID" <<<'ran = True; print("result")'
    assert_error 'stdout could not be written: no space left on device'
    assert_value "$(py ran)" True
    run -255 sbx_to_full cell --json "$ID" <<<'print("x" * 10000)'
    assert_error 'cannot write to standard output'
}

@test "under on-overflow=truncate a cell whose output cannot be written keeps its exit code" {
    SBX_FLAGS=(--set on-overflow=truncate)
    start_box
    run -0 sbx_to_full cell "$ID" <<<'print("result")'
    assert_lines 'agentsbx: stdout could not be written: no space left on device'
}

@test "a cell whose reader has reset its socket succeeds" {
    start_box
    sbx_command
    run -0 python3 -c '
import socket, struct, subprocess, sys
server = socket.create_server(("127.0.0.1", 0))
ours = socket.create_connection(server.getsockname())
reader = server.accept()[0]
reader.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
reader.close()
sys.exit(subprocess.run(sys.argv[1:], input=b"ran = True; print(1)", stdout=ours).returncode)' \
        "${SBX[@]}" cell "$ID"
    assert_lines
    assert_value "$(py ran)" True
}

@test "contexts are separate, and one can be restarted" {
    start_box
    py 'n = 1' && py 'n = 2' --context other
    assert_value "$(py n)" 1
    assert_value "$(py n --context other)" 2
    assert_json "$(py n --context other --restart)" '.error.name == "NameError" and .notices == []'
    assert_value "$(py n)" 1
}

@test "a cell waits for another, and a caller that is ended or killed interrupts its own" {
    start_box
    for signal in TERM KILL; do
        start_cell $'import signal; n = 1; print("begun"); signal.pause()'
        [[ $signal == KILL ]] || assert_contains "$(py 'n = 2' --timeout 10ms)" 'did not run'
        kill "-$signal" "$CELL"
        wait "$CELL" || true
        assert_value "$(py n)" 1
    done
    assert_json "$(sbx result --execs "$ID")" \
        'map(select(.exitCode == 130 and .reason == "signaled")) | length == 2'

    start_cell 'print("begun"); signal.pause()'
    link=$(readlink "$STATE_ROOT/$ID"/exec-* | cut -d . -f 2)
    ((EUID != 0)) || assert_contains "$(<"/proc/$link/status")" $'CapPrm:\t00000000000800ea'
    sbx kill --exec "$(cd "$STATE_ROOT/$ID" && echo exec-*)" "$ID"
    wait "$CELL" || assert_equal $? 137
    assert_contains "$(<cell.out)" 'state is lost'
}

@test "an object is passed on as it is shown, and a cell ends with its sandbox" {
    start_box
    start_cell 'import signal; display("begun"); signal.pause()'
    sbx delete --force "$ID"
    wait "$CELL" || assert_equal $? 137
    assert_contains "$(<cell.out)" 'state is lost'
}

@test "an interpreter that breaks the protocol is killed, and the next cell runs" {
    start_box
    send='import gc; [own for own in gc.get_objects() if type(own).__name__ == "Interpreter"][0]'
    for frame in '?\0\0\0\0' 'Z\2\0\0\0ab' 'V\0\0\0\0V\0\0\0\0' 'J\2\0\0\0{}'; do
        result=$(py "$send.control.sendall(b'$frame')")
        assert_json "$result" '.stateLost and (.notices[0] | contains("it sent"))'
    done
    # Text cannot pass unredacted as a picture.
    assert_json "$(py "$send.control.sendall(b'D\\0\\0\\0\\0P\\14\\0\\0\\0text/plain\\nx')")" \
        '.outputs == [{mimeType: "text/plain", data: ""}]'
}

@test "nothing is sent to a socket that is not the sandbox's own" {
    mkdir shared
    start_box --rw "$WORK/shared:/dev/shm"
    background /usr/bin/python3 -uc 'import socket
server = socket.create_server("shared/.agentsbx-cell-python-taken", family=socket.AF_UNIX)
print("listening")
while True: print("got", server.accept()[0].recv(100))' >heard
    await text heard listening
    run -255 sbx cell --context taken "$ID" <<<1
    assert_error 'outside the sandbox'
    await text heard "got b''"
    assert_value "$(py 1)" 1
}

@test "an idle interpreter lets a persistent sandbox sleep, and a cell wakes it and tells of the loss" {
    without_criu
    SBX_FLAGS=(--set "idle-timeout=$((2 * ${TEST_SLOWNESS:-1}))s")
    start_box --persist
    find_sleeper
    assert_value "$(py 'n = open("/tmp/note", "w").write("kept"); n')" 4
    # As a server does, this client keeps its link after the cell.
    sbx_command
    background /usr/bin/python3 -uc 'import socket, subprocess, sys
ours, its = socket.socketpair()
link = subprocess.Popen(sys.argv[1:], stdin=its)
for kind, data in (b"R", b"""{"language": "python", "context": "default"}"""), (b"C", b"n * 100"):
    ours.sendall(kind + len(data).to_bytes(4, "little") + data)
while b"400" not in ours.recv(9999): pass
print("answered")
print("link ended", link.wait())' "${SBX[@]}" cell-link "$ID" >client.out
    await text client.out answered
    await exit "$SLEEPER"
    await text client.out 'link ended 0'
    wait $!
    assert_asleep
    result=$(py 'print(open("/tmp/note").read()); n')
    assert_json "$result" '.stdout == "kept\n" and .error.name == "NameError" and .stateLost'
    assert_contains "$result" 'processes were lost' 'new interpreter'
    assert_value "$(py 1)" 1
}

@test "a fork of the files alone says that it lacks the variables" {
    SBX_FLAGS=(--set root=ephemeral)
    start_box
    py 'n = 1'
    sbx snapshot --files-only "$ID" saved
    sbx fork saved child
    result=$(ID=child py n)
    assert_json "$result" '.error.name == "NameError" and .stateLost'
    assert_contains "$result" 'memory was not saved'
    assert_value "$(py n)" 1
}
