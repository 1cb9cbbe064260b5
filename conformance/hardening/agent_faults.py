"""agent_faults.py SCENARIO fail|kill BUNDLE RUNTIME...: sweeps the commands that an agent calls.

Whatever fails, stored files stay whole, a success is a true one, and the next command works.
"""

import http.client
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import sweep
from sweep import DATA, ERRORS, OUTPUT, PATIENCE

ROOT = ["--rootfs", f"{sweep.bundle}/rootfs"]
HOST = ["-e", "PATH=/usr/bin:/bin"]
PROJECT = Path(os.environ["BATS_TEST_TMPDIR"], "project")
BEFORE = {"changed": "old\n", "removed": "old\n"}
AFTER = {"changed": "new\n", "folder/added": "new\n"}
EDIT = "echo new >changed; rm removed; mkdir folder; echo new >folder/added"


def project():
    return {str(path.relative_to(PROJECT)): path.read_text()
            for path in PROJECT.rglob("*") if path.is_file()}


def assert_store_empty(name):
    left = [path.name for path in DATA.glob(f"{name}/[!.]*")]
    assert not left, f"left in {name}: {left}"


class Draft(sweep.Fault):
    def edit(self, faulty):
        shutil.rmtree(PROJECT, ignore_errors=True)
        PROJECT.mkdir()
        for name, text in BEFORE.items():
            (PROJECT / name).write_text(text)
        return self.call("try", *ROOT, "--workspace", str(PROJECT), "--draft", "--name", "faulty",
                         "--", "sh", "-ec", EDIT, faulty=faulty)

    def play(self):
        edited = self.edit(faulty=True)
        sweep.await_orphans(named="agentsbx-watch")
        self.must("delete", "--force", "faulty")
        assert project() == BEFORE, f"the host has {project()}"
        if edited:
            self.must("apply", "faulty")
            assert project() == AFTER, f"apply gave {project()}"
        self.clean_up()
        assert_store_empty("drafts")

    def clean_up(self):
        super().clean_up()
        self.call("discard", "faulty")


class Apply(Draft):
    def play(self):
        assert self.edit(faulty=False), ERRORS.read_text()
        if not self.call("apply", "faulty", faulty=True):
            sweep.await_orphans()
            # It undoes an apply that was cut short, and fails if the draft is all applied and gone.
            if self.call("diff", "faulty"):
                assert project() in (BEFORE, AFTER), f"half applied: {project()}"
                self.must("apply", "faulty")
        assert project() == AFTER, f"the host has {project()}"
        self.clean_up()
        assert_store_empty("drafts")


class Persistent(sweep.Fault):
    def play(self):
        self.must("--set", "root=ephemeral", "try", *ROOT, "--persist", "--name", "faulty",
                  "--", "sh", "-c", "echo kept >/note")
        if self.call("exec", "faulty", "sh", "-c", "echo more >>/note",
                     faulty=sweep.scenario == "wake"):
            self.call("suspend", "faulty", faulty=sweep.scenario == "suspend")
            expected = ["kept\nmore\n"]
        else:
            expected = ["kept\n", "kept\nmore\n"]
        note = self.must("exec", "faulty", "cat", "/note")
        assert note in expected, f"the file holds {note!r}"
        self.must("delete", "--force", "faulty")
        assert_store_empty("sandboxes")


class Cell(sweep.Fault):
    def play(self):
        self.must("try", *HOST, "--detach", "--name", "faulty", "--", "sleep", "600")
        if self.call("cell", "faulty", text="6 * 7", faulty=True):
            assert OUTPUT.read_text() == "42\n", f"it printed {OUTPUT.read_text()!r}"
        assert self.must("cell", "faulty", text="7 * 8") == "56\n"
        self.must("delete", "--force", "faulty")


class Mcp(sweep.Fault):
    def play(self):
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                   "params": {"name": "run", "arguments": {"command": "echo $((6 * 7))"}}}
        with ERRORS.open("w") as errors, subprocess.Popen(
                [*self.wrapper, *sweep.runtime, "mcp", *ROOT, "--name", "faulty"], bufsize=0,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as server:
            try:
                server.stdin.write(json.dumps(request).encode() + b"\n")
            except BrokenPipeError:
                pass
            line = read_line(server)
            server.stdin.close()
            server.wait(PATIENCE)
        result = json.loads(line).get("result", {}) if line else {}
        if self.clean or result.get("isError") is False:
            text = result["content"][0]["text"]
            assert "42" in text or ("stdout could not be" in text and not self.clean), line
        if "the sandbox is left" in ERRORS.read_text():
            self.must("delete", "--force", "faulty")


def read_line(process):
    if not select.select([process.stdout], [], [], PATIENCE)[0]:
        for child in children(process):
            os.kill(child, signal.SIGKILL)
        raise AssertionError("the server neither answers nor ends")
    return process.stdout.readline().decode()


def children(process):
    try:
        text = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    except FileNotFoundError:
        return []
    return [int(pid) for pid in text.split()]


class Server:
    """`serve`, for the length of a `with`."""

    def __init__(self, wrapper):
        with ERRORS.open("w") as errors:
            self.process = subprocess.Popen(
                [*wrapper, *sweep.runtime, "serve", *ROOT, "--listen", "127.0.0.1:0"], bufsize=0,
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors)
        self.wrapped = bool(wrapper)

    def __enter__(self):
        lines = "".join(read_line(self.process) for _ in range(3))
        self.exports = dict(re.findall(r"export (\w+)='?([^'\n]*)", lines))
        return self

    def __exit__(self, *_):
        for pid in children(self.process) if self.wrapped else [self.process.pid]:
            try:
                os.kill(pid, signal.SIGTERM)
            except ProcessLookupError:
                pass
        self.process.wait(PATIENCE)
        self.process.stdout.close()

    def ask(self, method, path, body=None):
        """Returns the status, which is 0 where the server is gone, and the answer."""
        if len(self.exports) < 3:
            return 0, None
        link = http.client.HTTPConnection(self.exports["E2B_API_URL"].split("/")[2],
                                          timeout=PATIENCE)
        try:
            link.request(method, path, body, {"X-API-Key": self.exports["E2B_API_KEY"]})
            answer = link.getresponse()
            return answer.status, json.loads(answer.read() or "null")
        except TimeoutError:
            raise AssertionError(f"no answer to {method} {path}") from None
        except (OSError, http.client.HTTPException):
            return 0, None
        finally:
            link.close()


class Serve(sweep.Fault):
    def play(self):
        with Server(self.wrapper) as server:
            status, made = server.ask("POST", "/sandboxes", "{}")
        assert status == 201 or not self.clean, made
        # A request outlives its server, and may be making the sandbox still.
        sweep.await_orphans(named="agentsbx-route")
        listed = self.clean_up()
        # A sandbox ends with its supervisor, keeper or first process: those below a request's `try`
        # that a clean run leaves waiting.
        is_sandbox = (self.process.count(".") >= 3
                      and sweep.LAST_CALLS[self.process] in ("poll", "ppoll", "read"))
        if status == 201 and not is_sandbox:
            assert made["sandboxID"] in listed, "a restart lost the sandbox"

    def clean_up(self):
        with Server([]) as server:
            status, sandboxes = server.ask("GET", "/v2/sandboxes")
            assert status == 200, f"no restart: {ERRORS.read_text()}"
            listed = [sandbox["sandboxID"] for sandbox in sandboxes]
            for name in listed:
                assert server.ask("DELETE", f"/sandboxes/{name}")[0] in (204, 404)
        return listed


SCENARIOS = {"draft": Draft, "apply": Apply, "wake": Persistent, "suspend": Persistent,
             "cell": Cell, "mcp": Mcp, "serve": Serve}
sys.exit(sweep.run(SCENARIOS[sweep.scenario]))
