"""A private dockerd: the source of the config, and the end-to-end measure."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bed import LOAD, ROOTFS, WORK, Config, Runtime, call

SOCKET = "unix:///run/docker.sock"
DOCKER = ["/usr/bin/docker", "--config", str(WORK / "client"), "--host", SOCKET]
LIMITS = ["--memory=256m", "--memory-swap=256m", "--cpus=2", "--pids-limit=256"]
CAPTURED = WORK / "captured.json"

# Stands in for a runtime, to keep the config that Docker hands it.
CAPTURE = f"""#!/bin/sh
for word; do
    [ "$last" != --bundle ] || cp "$word/config.json" {CAPTURED}
    last=$word
done
exec "{{program}}" "$@"
"""


def run_command(runtime: str) -> list[str]:
    return [*DOCKER, "run", "--rm", f"--runtime=bench-{runtime}", *LIMITS, "bench",
            "/bin/bench-load", "true"]


def capture_config() -> Config:
    call(run_command("capture"))
    config: Config = json.loads(CAPTURED.read_text())
    return config


def write_settings(runtimes: list[Runtime], data: Path) -> Path:
    capture = WORK / "capture"
    capture.write_text(CAPTURE.format(program=runtimes[0].program))
    capture.chmod(0o755)
    entries = {f"bench-{runtime.name}": {"path": runtime.program, "runtimeArgs": runtime.flags}
               for runtime in [*runtimes, Runtime("capture", str(capture))]}
    settings = WORK / "daemon.json"
    settings.write_text(json.dumps({"data-root": str(data), "cgroup-parent": "/docker",
                                    "log-level": "info", "runtimes": entries}))
    return settings


def await_text(log: Path, text: str) -> None:
    subprocess.run(["await", "text", log, text], check=True)


@contextmanager
def dockerd(runtimes: list[Runtime], data: Path) -> Iterator[None]:
    log = WORK / "dockerd.log"
    with log.open("w") as output:
        daemon = subprocess.Popen(["dockerd", "--config-file", write_settings(runtimes, data)],
                                  stdout=output, stderr=output)
    try:
        await_text(log, "API listen on")
        shutil.copy(LOAD, ROOTFS / "bin")
        image = subprocess.run(["tar", "-cC", ROOTFS, "."], stdout=subprocess.PIPE, check=True)
        subprocess.run([*DOCKER, "import", "-", "bench"], input=image.stdout,
                       stdout=subprocess.DEVNULL, check=True)
        yield
    finally:
        daemon.terminate()
        daemon.wait()
        subprocess.run(["umount", "--quiet", "--recursive", data], check=False)
