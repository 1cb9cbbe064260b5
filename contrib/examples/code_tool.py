"""A code-execution tool for an agent: one interpreter for a conversation, one exec for each step.

    with Sandbox("python:3-slim") as sandbox:
        sandbox.put("prices.csv", b"3,4,5")
        sandbox.run("prices = [int(p) for p in open('prices.csv').read().split(',')]")
        print(sandbox.run("sum(prices)").stdout)

It runs on the Docker host, as a user who may read agentsbx's records.
"""

from __future__ import annotations

import io
import json
import subprocess
import tarfile
import time
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Mapping, Sequence

import docker

WORKSPACE = PurePosixPath("/workspace")
STEPS = PurePosixPath("/.steps")
RUNNER = Path(__file__).with_name("step_runner.py")
DOWNLOAD_LIMIT = 64 << 20


class SandboxError(Exception):
    """The tool failed. A step that fails is no error: its Step says what happened."""


@dataclass(frozen=True)
class Step:
    stdout: str
    stderr: str
    exit_code: int
    # From the runtime, so the step's code cannot forge it: reason, wallSeconds, violations.
    record: dict[str, Any]


class Sandbox:
    def __init__(
        self,
        image: str,
        runtime: str = "agentsbx",
        policy: Mapping[str, str] | None = None,
        agentsbx: Sequence[str] = ("agentsbx",),
    ) -> None:
        """`policy` holds requests such as {"timeout": "2h"}; `agentsbx` reads the records."""
        self._agentsbx = agentsbx
        self._steps = 0
        self._client = docker.from_env(timeout=None)  # the deadlines are the runtime's
        self._container = self._client.containers.create(
            image,
            entrypoint=["python3", "-c", "import signal; signal.pause()"],
            runtime=runtime,
            environment=_as_variables(policy or {}),
            working_dir=str(WORKSPACE),
        )
        self.id: str = self._container.id
        try:
            self._container.start()
            self._upload(STEPS / RUNNER.name, RUNNER.read_bytes())
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._container.remove(force=True, v=True)
        self._client.close()

    def run(self, code: str, timeout: str | None = None) -> Step:
        """Runs Python code with the variables of earlier steps, and prints a final expression."""
        self._steps += 1
        script = STEPS / f"{self._steps}.py"
        command = ["python3", "-u", str(STEPS / RUNNER.name), str(script)]
        requests = {"exec-timeout": timeout} if timeout else {}
        self._require_running()
        self._upload(script, code.encode())
        exit_code, (stdout, stderr) = self._container.exec_run(
            command, environment=_as_variables(requests), demux=True
        )
        for record in self._records("--execs"):
            if record["args"] == command and record["reason"] != "start-failed":
                # The code ran in the interpreter, so the exec's own figures would mislead.
                record.update(cpuSeconds=None, peakMemoryBytes=None)
                return Step(_as_text(stdout), _as_text(stderr), exit_code, record)
        raise SandboxError(f"the step did not start: {_as_text(stderr or stdout).strip()}")

    def put(self, name: str, content: bytes) -> None:
        """Writes a file in the workspace, which is the steps' working directory."""
        self._upload(_in_workspace(name), content)

    def get(self, name: str) -> bytes:
        """Reads a file of the workspace. Nothing of the sandbox's is unpacked on the host."""
        try:
            chunks, _ = self._container.get_archive(str(_in_workspace(name)))
        except docker.errors.NotFound:
            raise SandboxError(f"there is no file {name!r} in the workspace") from None
        archive = io.BytesIO()
        for chunk in chunks:
            archive.write(chunk)
            if archive.tell() > DOWNLOAD_LIMIT:
                raise SandboxError(f"{name!r} is over the limit of {DOWNLOAD_LIMIT} bytes")
        archive.seek(0)
        with tarfile.open(fileobj=archive, mode="r:") as tar:
            member = tar.next()
            content = tar.extractfile(member) if member and member.isfile() else None
            if content is None:
                raise SandboxError(f"{name!r} is not a regular file")
            return content.read()

    def _upload(self, path: PurePosixPath, content: bytes) -> None:
        member = tarfile.TarInfo(str(path.relative_to("/")))
        member.size = len(content)
        member.mtime = int(time.time())
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            tar.addfile(member, io.BytesIO(content))
        self._container.put_archive("/", archive.getvalue())

    def _require_running(self) -> None:
        self._container.reload()
        if self._container.status != "running":
            raise SandboxError(f"the sandbox has ended: {self._records()['reason']}")

    def _records(self, *flags: str) -> Any:
        command = [*self._agentsbx, "result", *flags, self.id]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise SandboxError(result.stderr.strip())
        return json.loads(result.stdout)


def _as_variables(policy: Mapping[str, str]) -> dict[str, str]:
    return {"AGENTSBX_" + key.upper().replace("-", "_"): value for key, value in policy.items()}


def _as_text(output: bytes | None) -> str:
    return (output or b"").decode(errors="replace")


def _in_workspace(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise SandboxError(f"{name!r} is not a relative path inside the workspace")
    return WORKSPACE / path
