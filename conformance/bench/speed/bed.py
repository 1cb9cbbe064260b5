"""What every measure stands on: a bundle, a view of the cgroups, and the runtimes."""

import copy
import itertools
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(os.environ["BUILD_DIR"])
AGENTSBX = str(BUILD / "agentsbx")
LOAD = str(BUILD / "conformance/bin/bench-load")
WORK = Path("/run/test")
ROOTFS = Path(os.environ["TESTBED"]) / "bundle/rootfs"
CGROUPS = Path("/sys/fs/cgroup")

Config = dict[str, Any]
serial = itertools.count()


@dataclass(frozen=True)
class Runtime:
    name: str
    program: str
    flags: tuple[str, ...] = ()
    state: str = ""  # its folder, if that is not named after the program

    def command(self, *words: str, root: str = "") -> list[str]:
        state = root or self.state or Path(self.program).name
        return [self.program, "--root", str(WORK / state), *self.flags, *words]


def agentsbx(name: str, records: Path, *flags: str) -> Runtime:
    return Runtime(name, AGENTSBX, ("--records", str(records), *flags))


def new_id() -> str:
    return f"bench{next(serial)}"


def spawn(argv: list[str], stdout: int | None = None) -> int:
    """With less overhead than subprocess, which would count against the quickest."""
    actions: list[tuple[Any, ...]] = [(os.POSIX_SPAWN_OPEN, 0, "/dev/null", os.O_RDONLY, 0)]
    if stdout is None:
        actions.append((os.POSIX_SPAWN_OPEN, 1, "/dev/null", os.O_WRONLY, 0))
    else:
        actions.append((os.POSIX_SPAWN_DUP2, stdout, 1))
    return os.posix_spawn(argv[0], argv, os.environ, file_actions=actions)


def wait(pid: int, what: object) -> None:
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if code != 0:
        raise SystemExit(f"exit code {code} from {what}")


def call(argv: list[str]) -> None:
    wait(spawn(argv), argv)


def reap_orphans() -> None:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass


def show_v1_alone() -> None:
    """crun refuses the hybrid layout, so every runtime gets the v1 trees without `unified`."""
    if not (CGROUPS / "unified").exists():
        return
    view = WORK / "cgroups"
    subprocess.run(["mount", "-t", "tmpfs", "-o", "X-mount.mkdir", "tmpfs", view], check=True)
    for tree in CGROUPS.iterdir():
        if tree.is_symlink():
            (view / tree.name).symlink_to(tree.readlink())
        elif tree.name != "unified":
            subprocess.run(["mount", "-Bo", "X-mount.mkdir", tree, view / tree.name], check=True)
    subprocess.run(["umount", "--lazy", CGROUPS], check=True)
    # Nothing can be moved from under a shared mount.
    subprocess.run(["mount", "--make-private", "/run"], check=True)
    subprocess.run(["mount", "--no-mtab", "--move", view, CGROUPS], check=True)
    subprocess.run(["mount", "--make-shared", "/run"], check=True)


def enlarged(docker_config: Config, times: int) -> Config:
    """With that many times its mounts, variables, and seccomp and device rules."""
    config = copy.deepcopy(docker_config)
    mounts, env = config["mounts"], config["process"]["env"]
    mounts += [{"destination": f"/dev/more{number}", "type": "tmpfs", "source": "tmpfs"}
               for number in range(len(mounts) * (times - 1))]
    env += [f"MORE{number}=value" for number in range(len(env) * (times - 1))]
    config["linux"]["seccomp"]["syscalls"] *= times
    config["linux"]["resources"]["devices"] *= times
    return config


def make_bundle(docker_config: Config, *load_arguments: str) -> str:
    """Docker's config, less what only its daemon can serve: its hook, root and bound files."""
    config = copy.deepcopy(docker_config)
    bundle = WORK / f"bundle{next(serial)}"
    bundle.mkdir()
    if not (ROOTFS / "bin/bench-load").exists():
        shutil.copy(LOAD, ROOTFS / "bin")
    config.pop("hooks", None)
    config["linux"].pop("cgroupsPath")
    config["root"]["path"] = str(ROOTFS)
    config["process"]["args"] = ["/bin/bench-load", *load_arguments]
    for mount in config["mounts"]:
        if mount["type"] == "bind":
            mount["source"] = str(bundle / Path(mount["source"]).name)
            Path(mount["source"]).touch()
    (bundle / "config.json").write_text(json.dumps(config))
    return str(bundle)
