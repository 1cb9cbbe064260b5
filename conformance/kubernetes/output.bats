# The cap in a cluster: a log may be cut, but a copy never looks whole when it is not.
# shellcheck disable=SC2016 # the container's variables

load cluster

setup_file() {
    start_cluster
}

@test "a chatty Job that succeeds still succeeds" {
    pod_json chatty 'seq 1000000' '{apiVersion: "batch/v1", kind: "Job", metadata,
        spec: {backoffLimit: 0, template: {metadata, spec}}}' | kubectl create --filename -
    wait_for job/chatty condition=Complete
    kubectl logs job/chatty >log
    assert_contains "$(tail -n 4000 log)" 'bytes dropped]' 1000000
}

@test "kubectl cp and exec give the whole file or fail, wherever the cut falls" {
    local size fits=$(((1 << 20) + (16 << 10)))
    start_pod files 'exec payload idle'
    start_pod roomy 'exec payload idle' 'ask("output"; "8m")'
    # With 1,536 bytes of header and closing zeros, the first just fits.
    for size in $((fits - 1536)) $((fits - 1535)) 3000000; do
        kubectl exec files -- sh -c "payload noise $size 1 >/tmp/file"
        run kubectl cp files:/tmp/file copy
        if ((size == fits - 1536)); then
            assert_equal "$status $(wc -c <copy)" "0 $size"
        else
            ((status != 0)) || fail "a cut copy of $size bytes looked whole: $output"
        fi
    done
    # After this cut, kubectl looks for the next header among zeros, which would end the archive.
    kubectl exec files -- sh -c 'mkdir /tmp/zeros
        for n in $(seq 100 399); do head -c 4096 /dev/zero >/tmp/zeros/$n; done'
    run ! kubectl cp files:/tmp/zeros zeros
    run -123 kubectl exec files -- seq 1000000
    payload noise 3000000 1 >large
    kubectl cp large roomy:/tmp/file
    kubectl cp roomy:/tmp/file copy
    cmp large copy
}
