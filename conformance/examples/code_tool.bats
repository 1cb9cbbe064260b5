# contrib/examples, on a private dockerd. The cases are in test_code_tool.py.

load ../lib/docker

# Debian's Python, which has the Docker SDK, is also the sandbox's.
PYTHON=/usr/bin/python3

import_python_image() {
    local library
    library=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
    ldd "$PYTHON" | grep -o '/[^ ]*' |
        tar -C / -ch --exclude 'config-*' --exclude test "$PYTHON" "$library" --files-from - |
        docker import --change 'ENV PATH=/usr/bin' - localhost/python
}

setup_file() {
    docker_start
    import_python_image
}

python_test() {
    PYTHONPATH=$BATS_TEST_DIRNAME/../../contrib/examples:$BATS_TEST_DIRNAME \
        "$PYTHON" -B -W ignore -m unittest "test_code_tool.$1" 3>&- 4>&-
    assert_equal "$(docker ps --all --quiet)" ''
}

@test "the code tool keeps variables between steps" {
    python_test Variables
}

@test "the code tool moves files in and out" {
    python_test Files
}

@test "the code tool returns each step's record, and says when a limit has struck" {
    python_test Limits
}
