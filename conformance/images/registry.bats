# Pulling from Debian's docker-registry, on the test bed's own loopback.

load images

OPEN=127.0.0.1:5000 CLOSED=localhost:5001

# start_registry PORT [YAML]
start_registry() {
    local file=$BATS_FILE_TMPDIR/$1
    cat >"$file.yml" <<END
version: 0.1
storage: {filesystem: {rootdirectory: $BATS_FILE_TMPDIR/storage}}
http: {addr: "127.0.0.1:$1"}
${2:-}
END
    docker-registry serve "$file.yml" >"$file.log" 2>&1 3>&- 4>&- &
    echo $! >>"$BATS_FILE_TMPDIR/registries"
    await text "$file.log" 'listening on'
}

setup_file() {
    make_base
    htpasswd -Bbc "$BATS_FILE_TMPDIR/users" reader open-sesame 2>/dev/null
    start_registry 5000
    start_registry 5001 "auth: {htpasswd: {realm: test, path: $BATS_FILE_TMPDIR/users}}"
}

teardown_file() {
    xargs kill <"$BATS_FILE_TMPDIR/registries"
}

setup() {
    harness_setup
    export HOME=$WORK REGISTRY_AUTH_FILE=$WORK/auth.json
}

# publish NAME [FLAG...] LAYER...: sets DIGEST.
publish() {
    make_image published "${@:2}"
    skopeo copy --quiet --all --dest-tls-verify=false "${COPY_FLAGS[@]}" oci:published \
        "docker://$OPEN/$1"
}

@test "a start pulls its platform's zstd layers once, and the next asks no registry" {
    publish app --zstd --platforms s390x,ours,riscv64 "$BASE"
    spy_on skopeo
    run -0 --separate-stderr in_image "$OPEN/app" 'cat /platform'
    assert_lines ours
    assert_stored "$DIGEST"
    assert_equal "$(<calls)" 'skopeo copy'
    run -0 --separate-stderr in_image "$OPEN/app:latest" 'cat /platform'
    assert_lines ours
    assert_equal "$(<calls)" 'skopeo copy'
}

@test "pull follows a tag in Docker's format, and fetches no layer when it has not moved" {
    COPY_FLAGS=(--format v2s2 --digestfile digest)
    publish moving "$BASE" 'file note text=first'
    pinned=$OPEN/moving:ignored@$(<digest)
    first=$(sbx images pull "$OPEN/moving")
    publish moving "$BASE" 'file note text=second'
    assert_equal "$(in_image "$OPEN/moving" 'cat /note')" first
    second=$(sbx images pull "$OPEN/moving")
    assert_equal "$(in_image "$OPEN/moving" 'cat /note')" second
    spy_on skopeo
    assert_equal "$(sbx images pull "$OPEN/moving")" "$second"
    assert_equal "$(<calls)" 'skopeo inspect'
    assert_equal "$(in_image "$pinned" 'cat /note')" first
    assert_stored "$first" "$second"
}

@test "a registry that wants a login gets the caller's, from skopeo or Docker" {
    publish private "$BASE"
    run sbx images pull "$CLOSED/private"
    assert_error 'skopeo login'
    assert_matches "$output" 'unauthorized|authentication required'
    assert_stored
    skopeo login --tls-verify=false --username reader --password-stdin "$CLOSED" <<<open-sesame
    assert_equal "$(sbx images pull "$CLOSED/private")" "$DIGEST"
    sbx images rm "$CLOSED/private"

    unset REGISTRY_AUTH_FILE
    install -D auth.json .docker/config.json
    assert_equal "$(in_image "$CLOSED/private" 'cat /platform')" ours
    run -1 grep -rs -e open-sesame -e "$(jq -r '.auths[].auth' auth.json)" "$STORE"/*.json "$RECORDS"
}

@test "a missing image, platform or registry, and a large or corrupt download, leave nothing" {
    run sbx images pull "$OPEN/absent"
    assert_error "$OPEN/absent" 'manifest unknown'
    run sbx images pull 127.0.0.1:5002/app
    assert_error 'connection refused'
    publish foreign --platforms s390x,riscv64 'file a'
    run sbx images pull "$OPEN/foreign"
    assert_error 'no image found'

    head -c 3M /dev/urandom >noise
    tar -cf noise.tar noise
    publish noise noise.tar
    run sbx images pull --max-size 1m "$OPEN/noise"
    assert_error 'larger than 1MiB'
    blob=$(find "$BATS_FILE_TMPDIR/storage" -name data -size +3000k)
    printf 12345678 | dd of="$blob" bs=1 seek=5000 conv=notrunc status=none
    run sbx images pull "$OPEN/noise"
    assert_error 'Digest did not match'
    assert_stored
}

# bats test_tags=root
@test "only a registry on loopback goes without TLS" {
    publish plain 'file a'
    echo '127.0.0.1 localhost.test' >hosts
    host_mount --bind hosts /etc/hosts
    run sbx images pull localhost.test:5000/plain
    assert_error 'HTTP response to HTTPS client'
    assert_stored
}

@test "pulls at once download a name once, and unpack an image once" {
    publish busy:one "$BASE"
    publish busy:two "$BASE"
    spy_on skopeo
    pids=()
    for tag in one one two two; do
        sbx_background try --image "$OPEN/busy:$tag" -- cat /platform >>out
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    assert_equal "$(xargs <out)" 'ours ours ours ours'
    assert_equal "$(wc -l <calls)" 2
    assert_stored "$DIGEST"
    assert_json "$(sbx images --format json)" 'length == 2'
}

@test "a pull shows its progress on a terminal, and nowhere else" {
    publish shown "$BASE"
    sbx_command
    run -0 terminal -- "${SBX[@]}" images pull "$OPEN/shown"
    assert_contains "$output" 'Copying blob' 'unpacking: '
    sbx images rm "$OPEN/shown"
    run -0 sbx images pull "$OPEN/shown"
    assert_lines "$DIGEST"
}

@test "an index with no image for the host gives its image for WebAssembly" {
    publish module --platforms s390x,wasi/wasm 'file a'
    sbx images pull "$OPEN/module"
    sbx images pull "$OPEN/module"
    assert_equal "$(cat "$STORE"/*/rootfs/platform)" wasi/wasm
}
