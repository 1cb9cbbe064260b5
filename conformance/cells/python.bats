# bats file_tags=own
load cells

@test "a frame, a view and a seed last from cell to cell, and a table and a plot come back" {
    mkdir work
    printf 'city,sold\nOslo,3\nLima,5\nOslo,4\n' >work/sales.csv
    start_box --workspace work
    assert_value "$(py 'import sys; {"pandas", "matplotlib", "numpy"} & {*sys.modules}')" 'set()'
    result=$(py 'import random, numpy as np, pandas as pd
frame = pd.read_csv("sales.csv")
base = np.zeros(3); view = base[1:]
random.seed(0); np.random.seed(0)')
    assert_json "$result" '.value == null and .error == null and .outputs == []'
    assert_json "$result" '.variables | contains([{name: "frame", type: "DataFrame"}])'
    assert_value "$(py 'view[0] = 7; base.tolist(), random.random(), np.random.rand()')" \
        '([0.0, 7.0, 0.0], 0.8444218515250481, 0.5488135039273248)'

    result=$(py 'frame.groupby("city").sum()')
    assert_json "$result" '.value | test("Oslo +7")'
    assert_json "$result" '.outputs | length == 1 and .[0].mimeType == "text/html"'
    assert_json "$result" '.outputs[0].data | contains("<td>7</td>")'

    result=$(py 'import matplotlib.pyplot as plt; axes = frame.plot.bar(x="city")')
    jq -r '.outputs[] | select(.mimeType == "image/png").data' <<<"$result" | base64 -d >plot.png
    /usr/bin/python3 -c 'import PIL.Image; assert PIL.Image.open("plot.png").convert().width > 300'
    # An open figure stays, and is shown again only once it has changed.
    assert_json "$(py 'plt.get_fignums()')" '.value == "[1]" and .outputs == []'
    assert_json "$(py 'axes.set_title("Sold");')" '.value == null and (.outputs | length) == 1'
    assert_json "$(py 'plt.close(); plt.plot([1]); plt.show(); plt.plot([2]); plt.show()
plt.get_fignums()')" '.value == "[]" and [.outputs[].mimeType] == ["image/png", "image/png"]'
}

@test "an exception of any kind is the result, and keeps what came before it" {
    start_box
    py $'def divide(n):\n    return n / 0'
    run -1 sbx cell --json "$ID" <<<$'kept = "é"\nprint("before")\ndivide(1)'
    assert_json "$output" '.stdout == "before\n" and .record.exitCode == 1'
    assert_json "$output" '.error | .name == "ZeroDivisionError" and .message == "division by zero"'
    assert_contains "$(jq -r .error.traceback <<<"$output")" '"<cell 2>", line 3' 'return n / 0'
    assert_lacks "$output" '<stdin>'
    assert_json "$(py '(')" '.error.name == "SyntaxError"'
    assert_json "$(py 'raise GeneratorExit')" '.error.name == "GeneratorExit"'
    assert_json "$(py 'input()')" '.error.name == "EOFError"'
    assert_json "$(py 'exit(3)')" '.error.name == "SystemExit" and .record.exitCode == 3'
    assert_value "$(py $'import os\nif os.fork(): os.wait()\nkept')" "'é'"
}

@test "output is taken at the descriptor, and !command, magics, await and display work" {
    start_box
    run -0 --separate-stderr sbx cell "$ID" <<'EOF'
import asyncio, os, subprocess
print("one")
os.write(1, b"two \xff\n")
for _ in [1]:
    !echo three; echo complaint >&2
%cd /usr
%matplotlib inline
text = """
!kept"""
display(text)
await asyncio.sleep(0, os.getcwd())
EOF
    assert_lines one 'two �' three "'\\n!kept'" "'/usr'"
    assert_equal "$stderr" complaint
    assert_contains "$(py '%pip --version')" 'pip '
    assert_json "$(py 'class Note:
    def _repr_markdown_(self): return "*hi*"
    def _repr_json_(self): return {"a": 1}
Note()')" '.outputs == [{mimeType: "text/markdown", data: "*hi*"},
                        {mimeType: "application/json", data: "{\"a\": 1}"}]'
    # What a child writes between cells does not end it, and comes with the next cell.
    py 'os.mkfifo("/tmp/go"); child = subprocess.Popen("cat /tmp/go; echo >/tmp/go", shell=True)'
    sbx exec "$ID" sh -c 'echo between >/tmp/go; cat /tmp/go'
    assert_json "$(py 'child.wait()')" '.value == "0" and .stdout == "between\n"'
}

@test "at its deadline a cell is interrupted and keeps its state, or is killed and says so" {
    start_box
    run -124 sbx cell --json --timeout "$SHORT" "$ID" <<<$'n = 1\nprint("begun")\nwhile True: pass'
    assert_json "$output" '.stdout == "begun\n" and .error.name == "TimeoutError"'
    assert_json "$output" '.record.reason == "timeout" and .stateLost == false'
    assert_contains "$output" exec-timeout= 'keeps its state' 'line 3'
    assert_value "$(py n)" 1

    run -124 sbx cell --json --timeout "$SHORT" "$ID" <<'EOF'
import signal, subprocess
signal.signal(signal.SIGINT, signal.SIG_IGN)
subprocess.run(["sleep", "777"])
EOF
    assert_json "$output" '.stateLost and (.notices[-1] | contains("state is lost"))'
    assert_json "$(py n)" '.error.name == "NameError" and .stateLost == false'
    assert_lacks "$(sbx exec "$ID" sh -c 'cat /proc/[0-9]*/cmdline 2>&1 | tr "\0" " "')" 'sleep 777'
}

@test "a flood is capped for each cell, and so are values and objects" {
    SBX_FLAGS=(--set output=1k --set output-tail=8)
    start_box
    for _ in 1 2; do
        result=$(py 'n = 1; print("x" * 5000000); print("end")')
        assert_json "$result" '.stdout | length < 1100 and endswith("bytes dropped]\nxxx\nend\n")'
        assert_json "$result" '.record.stdout | .bytes == 5000005 and .droppedBytes == 4998973'
    done
    run -123 sbx cell "$ID" <<<'print("x" * 2000)'
    result=$(py '"y" * 5000000')
    assert_json "$result" '(.value | length < 1100) and .record.cell.results.droppedBytes > 4990000'
    result=$(py $'for i in range(1000): display(i)\n1 / 0')
    assert_json "$result" '(.outputs | length < 20) and .error.name == "ZeroDivisionError"'
    assert_contains "$result" 'were dropped at output=1KiB'
    assert_value "$(py n)" 1
    run -137 sbx --set on-overflow=kill cell --json "$ID" <<<'while True: print("x" * 100)'
    assert_json "$output" '.record.reason == "output" and .stateLost'
}

# bats test_tags=cgroup,smoke
@test "a memory kill or a crash loses the state, says so, and the next cell runs" {
    SBX_FLAGS=(--set memory=64m)
    start_box
    run -137 sbx cell --json "$ID" <<<'n = 1; print("growing"); hoard = b"x" * (200 << 20)'
    assert_json "$output" '.record.reason == "memory" and .stateLost and .stdout == "growing\n"'
    assert_json "$output" '.error.name == "InterpreterDied"'
    assert_contains "$output" memory=64MiB
    # The supervisor's next sample, within a second, must not tell this later command of the kill.
    run -0 sbx exec "$ID" sh -c 'sleep 1.2; echo later'
    assert_equal "$output" later
    assert_json "$(py n)" '.error.name == "NameError" and .notices == []'
    assert_json "$(py 'import os; os._exit(5)')" '.record.exitCode == 5 and .stateLost'
    assert_value "$(py '6 * 7')" 42
}

@test "secrets are hidden in streams, values, outputs, tracebacks and the records" {
    secret=$'s3cret-"Value-\xc3\xa9-0123456789'
    start_box -e "API_KEY=$secret"
    result=$(py 'import os
class Page:
    def _repr_html_(self): return "<b>" + key
    def __repr__(self): return key
key = os.environ["API_KEY"]
print(key); os.system("printenv API_KEY >&2"); display(Page()); {"key": key}')
    assert_json "$result" '[.stdout, .stderr, .value, .outputs[0].data] | all(contains("*****"))'
    assert_json "$result" '.record | .stdout.redactions == 1 and .cell.results.redactions == 3'
    result+=$(py 'raise ValueError(key)')
    result+=$(py 'OTHER_TOKEN="written-In-the-c0de-itself"; OTHER_TOKEN')
    assert_contains "$result" 'ValueError: *****'
    assert_lacks "$result$(grep -rh '' "$RECORDS")" s3cret 0123456789 c0de-itself
    assert_value "$(py 'len(key)')" 26
}
