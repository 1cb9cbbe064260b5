# The recipes of docs/coding-agent.md, run as they are written.
# bats file_tags=own

load registries

PAGE=$BATS_TEST_DIRNAME/../../docs/coding-agent.md

# A repository with a failing test and a secret, and a caller with a home.
make_project() {
    local flag
    export HOME=$WORK/home PATH=$WORK/bin:/usr/bin:$PATH REGISTRIES
    mkdir "$HOME" "$WORK/bin" "$BATS_TEST_TMPDIR/project"
    ln -s "$AGENTSBX" "$WORK/bin/agentsbx"
    git config --global user.name 'The Caller'
    git config --global user.email caller@example.org
    cd "$BATS_TEST_TMPDIR/project" || return
    echo 'def add(a, b): return a - b' >sums.py
    cat >test_sums.py <<'END'
import unittest
from sums import add

class Sums(unittest.TestCase):
    def test_add(self) -> None:
        print("the secret is", repr(open(".env").read()))
        self.assertEqual(add(2, 3), 5)
END
    echo planted >.env
    echo greeter >requirements.txt
    echo '{"dependencies": {"shout": "1.0.0"}}' >package.json
    cp "$WORLD/certificate.pem" .
    for flag in "${REGISTRY_FLAGS[@]}" SSL_CERT_FILE=/run/certificate.pem; do
        [[ $flag != *=* ]] || echo "${flag/\/run\//$PWD/}"
    done >agent.env
    printf '%s\n' .env .venv node_modules __pycache__ >.gitignore
    git init --quiet --initial-branch main
    git add .
    git commit --quiet --message first
}

# recipe HEADING: the shell stops at the first command that fails.
recipe() {
    sed -n "/^## $1\$/,/^## /{/^\`\`\`sh\$/,/^\`\`\`\$/{/^\`\`\`/!p}}" "$PAGE" >"$WORK/recipe"
    [[ -s $WORK/recipe ]] || fail "the page has no recipe: $1" || return
    on_host bash -eo pipefail "$WORK/recipe" 3>&- 4>&-
}

@test "every recipe of the page has a test" {
    diff <(sed -n 's/^## //p' "$PAGE") <(sed -n "s/^ *run .*recipe '\(.*\)'\$/\1/p" "$BATS_TEST_FILENAME")
}

@test "one command" {
    make_project
    sed -i 's/a - b/a + b/' sums.py
    run -0 recipe 'Run one command'
    assert_contains "$output" "the secret is ''" 'Ran 1 test'
}

@test "a review" {
    make_project
    run -0 recipe 'Review before it counts'
    assert_contains "$output" '+def add(a, b): return a + b'
    assert_equal "$(git log -1 --format='%an: %s' main)$(git status --porcelain)" 'The Caller: Mend add'
}

@test "packages" {
    make_project
    deadline $((2 * TEST_SECONDS))
    run -0 recipe 'Install packages'
    .venv/bin/python -c 'import greeter'
    assert_equal "$(node_modules/.bin/shout host)" HOST
}

@test "the caller's tools" {
    make_project
    mkdir -p "$HOME/.pyenv/shims"
    printf '#!/bin/sh\necho "Python of pyenv"\n' >"$HOME/.pyenv/shims/python"
    chmod +x "$HOME/.pyenv/shims/python"
    run -0 recipe 'Use your own tools'
    assert_contains "$output" 'Python of pyenv'
}

@test "a conversation" {
    make_project
    run -0 --separate-stderr recipe 'Keep one sandbox for a conversation'
    assert_equal "${lines[*]}" 'chat 42'
    assert_equal "$(sbx drafts --quiet)" ''
}

@test "a persistent sandbox" {
    make_project
    run -0 recipe 'Come back tomorrow'
    assert_contains "$output" suspended cached
}

@test "undo" {
    make_project
    run -0 --separate-stderr recipe 'Undo a step'
    assert_equal "${lines[-1]}" '?? notes.txt'
    assert_equal "$(git status --porcelain)" ''
}

@test "a server" {
    make_project
    run -0 recipe 'Start a server'
    assert_contains "$output" 'def add(a, b)' 'GET /sums.py'
}

@test "a whole agent, which asks its model for commands and runs them" {
    local agent=$WORK/home/.local/share/agent/bin/agent
    export MODEL_HOST=git.test MODEL_API_KEY=made-up-key-0123456789
    make_project
    jq -n '$ARGS.positional' --args 'printenv MODEL_API_KEY' 'sed -i "s/a - b/a + b/" sums.py' \
        'python3 -m unittest' 'git commit -qam "$TASK"' 'echo "echo planted" >.envrc' >"$WORLD/www/model"
    mkdir -p "${agent%/*}"
    cat >"$agent" <<'END'
#!/usr/bin/python3
import json, os, subprocess, sys, urllib.request

key = {"Authorization": "Bearer " + os.environ["MODEL_API_KEY"]}
with urllib.request.urlopen(urllib.request.Request("https://git.test/model", headers=key)) as reply:
    for command in json.load(reply):
        subprocess.run(command, shell=True, check=True, env={**os.environ, "TASK": sys.argv[1]})
END
    chmod +x "$agent"
    run -0 recipe 'Run the whole agent inside'
    assert_contains "$output" '********' "the secret is ''" 'C sums.py' .envrc
    assert_lacks "$output" "$MODEL_API_KEY"
    assert_equal "$(git log -1 --format=%s agentsbx/task)" 'Mend the failing test'
    assert_equal "$(<.env) $(<sums.py)" 'planted def add(a, b): return a + b'
    [[ ! -e .envrc ]]
}
