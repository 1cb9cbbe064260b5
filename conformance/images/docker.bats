# An image that Docker built and saved runs as it does under Docker.
# bats file_tags=root,own

load ../lib/docker
PROFILE=standard

@test "a saved image gives the same files, user, folder, variables and command as in Docker" {
    docker run --name built "$IMAGE" sh -c 'rm /bin/vi; rm -r /var; mkdir -p /var/new /srv/app
        echo app:x:1234:77::/srv/app:/bin/sh >>/etc/passwd; echo extra:x:88:app >>/etc/group
        chown 1234 /srv/app'
    docker commit --change 'USER app' --change 'WORKDIR /srv/app' --change 'ENV NOTE="a b"' \
        --change 'ENTRYPOINT ["sh", "-c"]' --change 'CMD ["id -u; id -G; echo $PWD $HOME $NOTE"]' \
        built app:1
    docker save --output saved.tar app:1
    run -0 sbx try --image saved.tar
    assert_lines 1234 '77 88' '/srv/app /srv/app a b'
    assert_equal "$output" "$(docker run --rm app:1)"
    script='touch mine; find /bin /srv /var | sort | xargs stat -c "%N %a %u"'
    assert_equal "$(sbx try --image saved.tar -- "$script")" "$(docker run --rm app:1 "$script")"
}
