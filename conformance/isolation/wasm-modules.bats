#!/usr/bin/env bats
# What only WebAssembly has: finding a module, and keeping it inside its engine.

load isolation

MODULE=$BUILD_DIR/conformance/probe.wasm

@test "try runs a module of the host's by any name, with no execute bit" {
    mkdir -p 'odd: folder' project
    cp "$MODULE" hello.wasm
    cp "$MODULE" 'odd: folder/-no suffix'
    echo private >beside
    for name in hello.wasm ./hello.wasm "$WORK/hello.wasm" 'odd: folder/-no suffix'; do
        run -3 sbx try -- "$name" say hello + exit 3
        assert_lines hello
    done
    run -1 sbx try -- hello.wasm say ran + read "$WORK/beside"
    assert_contains "$output" ran 'No such file'
    run -1 sbx try -- hello.wasm write "$WORK/hello.wasm" text
    cmp hello.wasm "$MODULE"
    run -0 sbx try --workspace project -- hello.wasm env PWD + write /workspace/made text
    assert_lines "$WORK/project"
    assert_equal "$(<project/made)" text
    # WASI has no working directory, so C's library starts at the root.
    run -0 sbx try --workspace project -- hello.wasm read workspace/made
    assert_lines text
}

@test "a module in the workspace comes before one beside the caller" {
    mkdir project
    cp "$MODULE" project/tool.wasm
    printf '\0asm\1\0\0\0' >tool.wasm
    run -0 sbx try --workspace project -- tool.wasm say inside
    assert_lines inside
}

@test "a bundle's module is found on PATH, in the working directory, and through a link" {
    cp "$MODULE" "$ROOTFS/home/user/app.wasm"
    cp "$MODULE" "$ROOTFS/home/user/true"
    ln -s /home/user/app.wasm "$ROOTFS/bin/absolute"
    ln -s ../home/user/app.wasm "$ROOTFS/bin/relative"
    config '.process.cwd = "/home/user"'
    for name in app.wasm ./app.wasm /home/user/app.wasm absolute relative true; do
        workload "$name" say "$name"
        run -0 sbx_run
        assert_lines "$name"
    done
}

@test "a native program, a script, a component and a folder are refused with 126" {
    printf '#!/bin/sh\necho ran\n' >"$ROOTFS/script.wasm"
    printf '\0asm\15\0\1\0' >"$ROOTFS/component.wasm"
    chmod +x "$ROOTFS/script.wasm"
    cp "$ROOTFS/bin/busybox" "$ROOTFS/native.wasm"
    mkfifo "$ROOTFS/fifo"
    run -126 sbx try --rootfs "$ROOTFS" -- /native.wasm
    assert_error 'native program' isolation=wasm
    run -126 sbx try -- sh -c true
    assert_error 'native program'
    run -126 sbx try --rootfs "$ROOTFS" -- /component.wasm
    assert_error component 'preview 1'
    for name in /script.wasm /etc /fifo; do
        run -126 sbx try --rootfs "$ROOTFS" -- "$name"
        assert_error 'not a WebAssembly module'
    done
    run -127 sbx try -- missing.wasm
    assert_error missing.wasm
}

@test "a container does not run a module, and says what does" {
    cp "$MODULE" hello.wasm
    PROFILE=standard
    run -127 sbx try -- hello.wasm
    assert_error '--profile wasm'
    run -126 sbx try --workspace . -- ./hello.wasm
    assert_error '--profile wasm'
}

@test "a trap and a damaged module give 1, with wazero's reason" {
    run -1 sbx try -- "$MODULE" say ran + abort
    assert_contains "$output" ran unreachable
    head -c 300 "$MODULE" >cut.wasm
    run -1 sbx try -- cut.wasm
    assert_contains "$output" 'error compiling'
}

@test "variables reach the module, and steer neither the loader nor Go" {
    add_env LD_PRELOAD=/rootfs/bin/busybox LD_DEBUG=all GODEBUG=inittrace=1 GOMAXPROCS=7 "API_KEY=$SECRET"
    start_probe env LD_PRELOAD + env LD_DEBUG + env GODEBUG + env GOMAXPROCS
    assert_equal "$(cat "$OUT" "$ERR")" $'/rootfs/bin/busybox\nall\ninittrace=1\n7\nready'
    run -0 ps -ww -o args -p "$(descendants "$PID" | xargs)"
    assert_contains "$output" 'wazero run'
    assert_lacks "$output" "$SECRET"
}

@test "a link out of the root finds only the engine's own files, and no /proc" {
    local engine
    ln -s / "$ROOTFS/out"
    start_probe
    engine=$(descendants "$PID")
    run -0 find "/proc/$engine/root/" -name rootfs -prune -o ! -type d -printf '%f\n'
    assert_matches "$(sort <<<"$output" | xargs)" '^agentsbx-launcher ld-linux[^ ]* (lib[a-z]*\.so\.[0-9]+ )+wazero$'
    run -1 inside -- probe read /out/rootfs/etc/group + read /out/proc/self/status
    assert_contains "$output" nogroup 'No such file'
    for path in /out/new /out/wazero; do
        run -1 inside -- probe write "$path" text
    done
    assert_equal "$(status_field "$engine" Seccomp) $(status_field "$engine" NoNewPrivs)" '2 1'
}

@test "a bind that has a procfs is refused" {
    mkdir -p tree/below
    host_mount -t proc proc "$WORK/tree/below"
    for source in "$WORK/tree" /proc /proc/self; do
        run ! sbx try --ro "$source:/mnt" -- "$MODULE"
        assert_error procfs isolation=wasm
    done
}

@test "allow and cells are refused, since a module has neither" {
    write_policy '{"profiles": {"wasm": {"ceiling": {"allow": "web.test"}}}}'
    start_probe
    run ! sbx update --set allow=web.test "$ID"
    assert_error allow=web.test isolation=wasm
    sbx delete --force "$ID"
    SBX_FLAGS=(--set allow=web.test)
    run ! sbx try -- "$MODULE"
    assert_error allow=web.test isolation=wasm
    SBX_FLAGS=()
    sbx try --detach --idle --name "$ID"
    run -0 inside -- "$(cp "$MODULE" tool && sbx cp tool "$ID:/tmp/tool" && echo /tmp/tool)" say copied
    assert_lines copied
    run ! sbx cell "$ID" <<<1
    assert_error isolation=wasm cell
}

@test "a missing wazero, or another program in its place, is an error and runs nothing" {
    write_policy '{"backends": {"wasm": {"wazero": "/nowhere/wazero"}}}'
    run ! sbx try -- "$MODULE" say ran
    assert_error backends.wasm.wazero /nowhere/wazero
    write_policy '{"backends": {"wasm": {"wazero": "/bin/true"}}}'
    run -125 sbx try --name "$ID" -- "$MODULE" say ran
    assert_error 'wazero 1.2 or later'
    assert_record '.reason == "start-failed"'
}

@test "a user runs a module without root" {
    mkdir -m 777 home home/run
    cp "$MODULE" "$AGENTSBX" "${AGENTSBX%/*}/agentsbx-launcher" home
    local user=(env HOME="$WORK/home" XDG_RUNTIME_DIR="$WORK/home/run"
        setpriv --reuid 65534 --regid 65534 --clear-groups home/agentsbx --profile wasm)
    "${user[@]}" try --detach --name box -- home/probe.wasm stay
    defer "${user[@]}" delete --force box
    run -0 "${user[@]}" exec box "$WORK/home/probe.wasm" write /tmp/note hello + read /tmp/note
    assert_lines hello
}

@test "doctor runs a module, and its other checks work under the profile" {
    run sbx doctor
    assert_contains "$output" 'ran a command under isolation=wasm' 'ran a command and relayed its output'
}

@test "an image for WASI that holds only its module runs, alone or from an index" {
    cp "$MODULE" app.wasm
    tar --owner=0 --group=0 -cf app.tar app.wasm
    for platforms in wasi/wasm s390x,wasip1/wasm; do
        rm -rf image
        "$CONFORMANCE/images/make-image" image app.tar --platforms "$platforms" \
            --config '{"Entrypoint": ["app.wasm"], "Cmd": ["read", "/platform"]}'
        run -0 sbx try --image oci:image
        assert_lines "${platforms#*,}"
    done
    PROFILE=standard
    run ! sbx try --image oci:image
    assert_error '--profile wasm'
}
