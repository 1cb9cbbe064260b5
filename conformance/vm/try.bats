# bats file_tags=criu,root,own
# The mounts of `try` through a snapshot with process memory.
load ../snapshot/snapshot

@test "after a rollback, the hooks are still read-only and the hidden and private files unreadable" {
    mkdir -p project/.git/{hooks,objects}
    touch project/.git/{HEAD,config}
    echo planted >project/.env
    host_mount -t tmpfs -o mode=755 tmpfs /usr/local
    (umask 077 && echo planted >/usr/local/token)
    sbx try --detach --name "$ID" --workspace project --hide project/.env -- sleep 1000
    in_store snapshot "$ID" one
    in_store rollback "$ID" one
    run -0 --separate-stderr sbx exec "$ID" sh -c 'cat .env /usr/local/token
        for path in .git/hooks/new .git/config .git/index; do touch $path && echo $path; done
        mv .git moved || echo pinned'
    assert_lines .git/index pinned
}

@test "a checkpoint brings back all of the volumes of try" {
    SBX_FLAGS=(--set root=ephemeral)
    sbx try --detach --name "$ID" -- sleep 1000
    sbx exec "$ID" sh -c 'echo root >/note; echo usr >/usr/note'
    mkdir copy
    cp -a "$STATE_ROOT/$ID"/{config.json,rootfs} copy
    sbx checkpoint --leave-running --image-path images "$ID"
    sbx delete --force "$ID"
    sbx restore --detach --image-path images --bundle copy "$ID" </dev/null >out 2>&1
    run -0 sbx exec "$ID" cat /note /usr/note
    assert_lines root usr
}
