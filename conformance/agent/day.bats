# A coding agent's day, with the real pip, npm and git, from its first edit to `apply`.
# bats file_tags=own
# shellcheck disable=SC2016 # variables in single quotes are for the workload's shell

load registries

TESTS='.venv/bin/python -B -m unittest --quiet && npm test --silent'

# A repository whose Python and npm tests each fail, for a bug and for a missing package.
make_project() {
    mkdir "$1" && cd "$1" || return
    echo 'def add(a, b): return a - b' >sums.py
    cat >test_sums.py <<'END'
import unittest
import greeter
from sums import add

class Sums(unittest.TestCase):
    def test_add(self): self.assertEqual(add(2, 3), 5)
END
    echo '{"scripts": {"test": "shout npm && node test.js"}}' >package.json
    echo 'module.exports = () => "hello";' >greet.js
    echo 'require("assert").equal(require("./greet")(), "HELLO");' >test.js
    cat >server.js <<'END'
require("http").createServer((request, response) => {
  console.log("serving", request.url);
  response.end(require("./greet")());
}).listen(8000, "127.0.0.1", () => console.log("listening"));
END
    printf '%s\n' .venv node_modules >.gitignore
    git init --quiet --initial-branch main
    git add .
    git commit --quiet --message 'Add failing tests'
}

describe_project() {
    find . -printf '%p %y %m %l\n' | sort
    find . -type f -print0 | sort -z | xargs -0 cksum
}

agent() {
    sbx exec "$ID" sh -ec "$1"
}

@test "an agent edits, installs, tests, commits and serves in a draft, which the host then applies" {
    local before server
    deadline $((3 * TEST_SECONDS))
    export HOME=$WORK/home PATH=/usr/bin:$PATH npm_config_update_notifier=false
    mkdir "$HOME"
    git config --global user.name 'The Caller'
    git config --global user.email caller@example.org
    make_project "$BATS_TEST_TMPDIR/project"
    before=$(describe_project)
    SBX_FLAGS=(--set "allow=$REGISTRIES" --set ingress=8000)
    sbx try --detach --name "$ID" --workspace . --draft "${REGISTRY_FLAGS[@]}" -- sleep 1000

    # It installs from the allowed hosts, and is told of any other.
    agent 'python3 -m venv .venv; .venv/bin/pip install --quiet greeter; npm install --silent shout'
    assert_contains "$(<"$WORLD/web.log")" greeter-1.0-py3-none-any.whl shout-1.0.0.tgz
    run ! agent 'curl --silent http://git.test/hello'
    assert_contains "$output" 'agentsbx: refused git.test' allow

    # It sees the tests fail, mends the code, and commits.
    run -1 sbx exec --json "$ID" sh -c "$TESTS"
    assert_json "$output" '.stderr.text | contains("-1 != 5")'
    agent 'sed -i "s/a - b/a + b/" sums.py
        echo "module.exports = () => require(\"shout\")(\"hello\");" >greet.js'
    agent "$TESTS"
    agent 'git add .; git commit --quiet --message "Mend the tests"; echo later >notes.txt'

    # Its server answers inside and on the host, until it is killed.
    server=$(sbx exec --background "$ID" node server.js)
    sbx_background logs --exec "$server" --follow "$ID" >"$WORK/server.log"
    await text "$WORK/server.log" listening
    assert_equal "$(agent 'curl --silent http://localhost:8000/inside')" HELLO
    assert_equal "$(on_host curl --silent http://127.0.0.1:8000/outside)" HELLO
    await text "$WORK/server.log" 'serving /outside'
    sbx kill --exec "$server" "$ID"
    run ! on_host curl --silent http://127.0.0.1:8000/

    # The host has seen none of it so far.
    sbx delete --force "$ID"
    assert_equal "$(describe_project)" "$before"
    sbx diff --patch "$ID" >"$WORK/changes.patch"
    grep -qFx '+def add(a, b): return a + b' "$WORK/changes.patch"
    git apply --check "$WORK/changes.patch"

    run -0 --separate-stderr sbx apply "$ID"
    assert_equal "$stderr" ''
    assert_contains "$output" "branch agentsbx/$ID"
    sh -c "$TESTS"
    assert_equal "$(<notes.txt)" later
    assert_equal "$(git log --format='%an: %s' "main..agentsbx/$ID")" 'The Caller: Mend the tests'
    git fsck --no-dangling
    # The folder is that commit, and the one file that was written after it.
    git reset --quiet "agentsbx/$ID"
    assert_equal "$(git status --porcelain)" '?? notes.txt'
    assert_equal "$(sbx drafts --quiet)" ''
}
