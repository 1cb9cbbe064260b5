"""A code-execution tool for an agent: one interpreter for a conversation, one cell for each step.

    with Sandbox("python:3-slim") as sandbox:
        sandbox.put("prices.csv", b"3,4,5")
        sandbox.run("prices = [int(p) for p in open('prices.csv').read().split(',')]")
        print(sandbox.run("sum(prices)").stdout)

It runs on the Docker host, as the user that dockerd runs as.
"""

from __future__ import annotations

import io
import json
import subprocess
import tarfile
import time
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Mapping, Sequence

import docker

WORKSPACE = PurePosixPath("/workspace")
DOCKER_ROOT = "/run/docker/runtime-runc/moby"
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
    # Plots and tables, each with mimeType and data.
    outputs: list[dict[str, str]]
    state_lost: bool


class Sandbox:
    def __init__(
        self,
        image: str,
        runtime: str = "agentsbx",
        policy: Mapping[str, str] | None = None,
        agentsbx: Sequence[str] = ("agentsbx",),
        root: str = DOCKER_ROOT,
    ) -> None:
        """`policy` holds requests such as {"timeout": "2h"}; `root` is Docker's --root for it."""
        self._agentsbx = [*agentsbx, "--root", root]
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
        self._require_running()
        flags = [f"--timeout={timeout}"] if timeout else []
        cell = self._call("cell", "--json", *flags, stdin=code)
        stdout, stderr = cell["stdout"], cell["stderr"]
        if cell["value"] is not None:
            stdout += cell["value"] + "\n"
        if cell["error"]:
            stderr += cell["error"]["traceback"]
        stderr += "".join(f"agentsbx: {notice}\n" for notice in cell["notices"])
        record = cell["record"]
        return Step(stdout, stderr, record["exitCode"], record, cell["outputs"], cell["stateLost"])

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
            raise SandboxError(f"the sandbox has ended: {self._call('result')['reason']}")

    def _call(self, *words: str, stdin: str = "") -> Any:
        command = [*self._agentsbx, *words, self.id]
        ended = subprocess.run(command, input=stdin.encode(), capture_output=True, check=False)
        answer = json.loads(ended.stdout or "{}")
        # The exit code may be the step's own.
        if "record" not in answer and ended.returncode != 0:
            raise SandboxError(ended.stderr.decode(errors="replace").strip())
        return answer


def _as_variables(policy: Mapping[str, str]) -> dict[str, str]:
    return {"AGENTSBX_" + key.upper().replace("-", "_"): value for key, value in policy.items()}


def _in_workspace(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise SandboxError(f"{name!r} is not a relative path inside the workspace")
    return WORKSPACE / path
