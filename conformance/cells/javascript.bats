# bats file_tags=own
load cells

@test "JavaScript keeps declarations, awaits, imports, and reports errors" {
    start_box -e API_KEY=s3cret-Value-0123456789
    result=$(js 'const fs = require("fs"); let n = await Promise.resolve(20); var list = [1];
console.log("out"); console.error("err");
require("child_process").execSync("echo child", { stdio: "inherit" }); ({ n })')
    assert_value "$result" '{ n: 20 }'
    assert_json "$result" '.stdout == "out\nchild\n" and .stderr == "err\n"'
    assert_json "$result" '.variables | contains([{name: "n", type: "number"},
                                                  {name: "list", type: "Array"}])'
    assert_value "$(js 'let n = 21; new Promise((done) => setTimeout(done, 1, n * 2))')" 42
    assert_value "$(js 'import path, { join as glue } from "node:path"; glue("a", path.sep, "b")')" \
        "'a/b'"
    assert_value "$(js '"import(" + (await import("node:os")).EOL')" "'import(\\n'"
    assert_value "$(js '{ a: n }')" '{ a: 21 }'
    result=$(js $'n += 1\nnull.x')
    assert_json "$result" '.error | .name == "TypeError" and (.traceback | test("cell-[0-9]+:2"))'
    assert_lacks "$result" inspector
    assert_json "$(js '(')" '.error.name == "SyntaxError"'
    assert_json "$(js 'await Promise.reject(7)')" '.error.message == "7"'
    assert_json "$(js 'display({ [Symbol.for("Jupyter.display")]: () =>
        ({ "text/html": process.env.API_KEY, "image/png": Buffer.from("PNG") }) })')" \
        '.outputs == [{mimeType: "text/html", data: ("*" * 23)}, {mimeType: "image/png", data: "UE5H"}]'
    assert_json "$(js 'process.stdout.write("x".repeat(3e6)); n')" \
        '.value == "22" and .record.stdout.bytes == 3000000'
    assert_json "$(py n)" '.error.name == "NameError"'
}

@test "JavaScript is interrupted in a loop and in a wait, and an exit loses the state" {
    start_box
    js 'let n = 1'
    for code in 'for (;;);' 'await new Promise(() => {})'; do
        result=$(js "n += 1; $code" --timeout "$SHORT")
        assert_json "$result" '.error.name == "TimeoutError" and .stateLost == false'
    done
    assert_value "$(js n)" 3
    assert_json "$(js 'process.exit(4)')" '.stateLost and .record.exitCode == 4'
    assert_json "$(js n)" '.error.name == "ReferenceError"'
}
