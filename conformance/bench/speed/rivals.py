"""The commands that `try` is measured beside. Each runs the host's `true`."""

import json
import subprocess
from pathlib import Path

from bed import WORK, Runtime, call, new_id

BUBBLEWRAP = ["/usr/bin/bwrap", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"]


def bubblewrap_with_view_of(runtime: Runtime) -> list[str]:
    """On a copy of the root that `try` makes, with the same binds and writable folders."""
    name, root = new_id(), WORK / "view"
    state = Path(runtime.command()[2]) / name
    call(runtime.command("try", "--detach", "--name", name, "--", "true"))
    subprocess.run(["cp", "-aT", state / "rootfs", root], check=True)
    mounts = json.loads((state / "config.json").read_text())["mounts"]
    call(runtime.command("delete", "--force", name))

    argv = [*BUBBLEWRAP, "--unshare-cgroup", "--ro-bind", str(root), "/", "--proc", "/proc",
            "--dev", "/dev", "--ro-bind", "/sys", "/sys"]
    for folder in ("/tmp", "/var/tmp", "/root", "/dev/shm"):
        argv += ["--tmpfs", folder]
    for mount in mounts:
        if mount["type"] == "bind":
            argv += ["--ro-bind", mount["source"], mount["destination"]]
    return [*argv, "true"]


def of_agents(folder: Path) -> dict[str, list[str]]:
    """With their default settings, from a home that has none. They may call home, but the test
    bed's network namespace has no way out."""
    home, packages = WORK / "home", folder / "node_modules"
    home.mkdir()
    clean = ["/usr/bin/env", "-i", f"HOME={home}", f"PATH={folder}/conda/bin:/usr/bin:/bin"]
    # npm's launcher would add the start of Node, which Codex itself does not pay for each command.
    codex = next(packages.glob("@openai/codex-linux-*/vendor/*/*/codex"))
    return {"`codex sandbox`": [*clean, str(codex), "sandbox", "--", "true"],
            "`srt`": [*clean, str(packages / ".bin/srt"), "true"]}
