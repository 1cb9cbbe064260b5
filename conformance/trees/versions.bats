# The oldest engines that count as current. The versions in use go into the log.
# bats file_tags=root

load ../lib/harness

# assert_major OLDEST PROGRAM
assert_major() {
    run -0 --separate-stderr "$2" --version
    echo "# $output" >&3
    [[ $output =~ [\ v]([0-9]+)\.[0-9]+ ]]
    ((BASH_REMATCH[1] >= $1)) || fail "expected version $1 or later" "got: $output"
}

@test "the tree has Docker 28, containerd 2 and Podman 5, or later ones" {
    assert_major 28 dockerd
    assert_major 2 containerd
    assert_major 5 podman
}
