"""The measures. Each gives one sample a call, in seconds unless it says otherwise."""

import fcntl
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bed import LOAD, ROOTFS, WORK, Runtime, call, new_id, reap_orphans, spawn, wait
from rivals import BUBBLEWRAP

LOOP_CTL_REMOVE = 0x4C81

Sampler = Callable[[], float]
Samples = dict[str, list[float]]


def alternate(samplers: dict[str, Sampler], blocks: int, size: int) -> Samples:
    """In blocks, so that drift hits all alike and the kernel's deferred clean-up hits its cause."""
    samples: Samples = {name: [] for name in samplers}
    for _ in range(blocks):
        for name, sampler in samplers.items():
            if size > 1:
                sampler()
            samples[name] += [sampler() for _ in range(size)]
            reap_orphans()
    return samples


def timed(argv: list[str]) -> float:
    start = time.perf_counter()
    call(argv)
    return time.perf_counter() - start


def run(runtime: Runtime, bundle: str) -> float:
    return timed(runtime.command("run", "--bundle", bundle, new_id()))


def first_run(runtime: Runtime, bundle: str) -> float:
    """Every runtime that caches seccomp programs keeps them under its state root."""
    seconds = timed(runtime.command("run", "--bundle", bundle, new_id(), root="fresh"))
    shutil.rmtree(WORK / "fresh")
    return seconds


def bubblewrap() -> float:
    return timed([*BUBBLEWRAP, "--bind", str(ROOTFS), "/", "--proc", "/proc", "--dev", "/dev",
                  "/bin/bench-load", "true"])


def lifecycle(runtime: Runtime, bundle: str) -> float:
    """As a shim does it: it adopts the container's process and waits for that."""
    name, pid_file = new_id(), WORK / "pid"
    start = time.perf_counter()
    call(runtime.command("create", "--bundle", bundle, "--pid-file", str(pid_file), name))
    call(runtime.command("start", name))
    wait(int(pid_file.read_text()), name)
    call(runtime.command("delete", name))
    return time.perf_counter() - start


def idle_run(bundle: str) -> list[str]:
    return ["run", "--detach", "--bundle", bundle]


IDLE_TRY = ["try", "--detach", "--idle", "--name"]


@contextmanager
def sandboxes(runtime: Runtime, starter: list[str], count: int) -> Iterator[list[str]]:
    """`starter` is a command that lacks only the id."""
    names: list[str] = []
    try:
        for _ in range(count):
            names.append(new_id())
            call(runtime.command(*starter, names[-1]))
        yield names
    finally:
        for name in names:
            call(runtime.command("delete", "--force", name))
            reap_orphans()


def starts(runtime: Runtime, starter: list[str], count: int) -> list[float]:
    """Of sandboxes that stay, so that none waits for the kernel to take down an earlier one."""
    with ExitStack() as stack:
        seconds = []
        for _ in range(count):
            start = time.perf_counter()
            stack.enter_context(sandboxes(runtime, starter, 1))
            seconds.append(time.perf_counter() - start)
    return seconds


@contextmanager
def no_new_loop_devices() -> Iterator[None]:
    """The kernel makes one for each ext4 that is in use at once, and would keep them all."""
    def numbers() -> set[int]:
        return {int(path.name.removeprefix("loop")) for path in Path("/sys/block").glob("loop*")}

    def remove(number: int) -> None:
        with open("/dev/loop-control") as control, suppress(OSError):
            fcntl.ioctl(control, LOOP_CTL_REMOVE, number)

    before = numbers()
    try:
        yield
    finally:
        with ThreadPoolExecutor(32) as pool:
            pool.map(remove, numbers() - before)


def execute(runtime: Runtime, name: str) -> float:
    return timed(runtime.command("exec", name, "/bin/bench-load", "true"))


def rate(writer: list[str], mebibytes: int) -> float:
    """MiB a second, from the writer's start until a reader has it all."""
    reader = subprocess.Popen([LOAD, "drain"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert reader.stdin
    start = time.perf_counter()
    wait(spawn(writer, reader.stdin.fileno()), writer)
    received = int(reader.communicate()[0])
    seconds = time.perf_counter() - start
    if received != mebibytes << 20:
        raise SystemExit(f"{received} bytes came from {writer}")
    return mebibytes / seconds


def self_timed(runtime: Runtime, bundle: str) -> float:
    return float(subprocess.check_output(runtime.command("run", "--bundle", bundle, new_id())))


def helpers() -> list[Path]:
    """The supervisors and keepers that we adopted."""
    reap_orphans()
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    folders = [Path("/proc") / child for child in children]
    return [folder for folder in folders if (folder / "comm").read_text().startswith("agentsbx")]


def total_of(file: Path, *fields: str) -> int:
    rows = (line.split() for line in file.read_text().splitlines())
    return sum(int(row[1]) for row in rows if row[0].rstrip(":") in fields)


def private_kibibytes(count: int) -> float:
    return sum(total_of(helper / "smaps_rollup", "Private_Clean", "Private_Dirty")
               for helper in helpers()) / count


def wakeups_a_minute(seconds: float) -> float:
    """Of the helper that wakes most."""
    def switches() -> list[int]:
        return [total_of(helper / "status", "voluntary_ctxt_switches") for helper in helpers()]

    # The newest sandbox is not idle until its first samples are taken.
    time.sleep(min(seconds, 5))
    start = time.perf_counter()
    before = switches()
    time.sleep(seconds)
    most = max(late - early for early, late in zip(before, switches()))
    return 60 * most / (time.perf_counter() - start)
