"""One fault at each system call in turn, for a script given SCENARIO fail|kill BUNDLE RUNTIME.

Whatever fails, nothing hangs, a failure has a line that says what failed, and nothing is left after
`delete --force`. With FAULT_STRIDE=N it takes every Nth call, from one that depends on FAULT_SEED.
FAULT_IN narrows it to the processes that match, and FAULT_AT to the calls whose names match.
"""

import glob
import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

scenario, mode, bundle, *runtime = sys.argv[1:]
WORK = Path(bundle).parent
LOG, OUTPUT, ERRORS = (WORK / name for name in ("calls", "output", "errors"))
STATE = Path(runtime[runtime.index("--root") + 1])
DATA = Path(os.environ["DATA_FOLDER"])
PATIENCE = int(os.environ["AWAIT_SECONDS"])
# Ours, or the dynamic loader's as it starts the agent program.
FAILURE = r"(agentsbx: \S.*\n)+|.*(while loading shared libraries|thread-local storage).*\n"
REAPER = Path(os.environ["TESTBED"], "reaper").read_text().strip()


def orphans():
    return Path(f"/proc/{REAPER}/task/{REAPER}/children").read_text().split()


def mounts_by_id():
    lines = Path("/proc/self/mountinfo").read_text().splitlines()
    return {line.split()[0]: line for line in lines}


EARLIER = orphans()
MOUNTS = mounts_by_id()
LAST_CALLS = {}  # of each process, in a run without a fault


class Fault:
    """A scenario: `play` runs it with one faulty command, checks the outcome and cleans up."""

    def __init__(self, process="none", number=0):
        self.process, self.clean = process, not number
        self.wrapper = ["inject", str(LOG), process, str(number), mode]

    def call(self, *words, faulty=False, text=""):
        with OUTPUT.open("w") as output, ERRORS.open("w") as errors:
            code = subprocess.run([*(self.wrapper if faulty else []), *runtime, *words],
                                  input=text.encode(), stdout=output, stderr=errors,
                                  timeout=PATIENCE, check=False).returncode
        # A process is killed by the fault, when a helper is lost, or by the keeper's own filter,
        # which takes a voided call for a forbidden one.
        if code not in (0, 128 + signal.SIGKILL, 128 + signal.SIGSYS):
            said = ERRORS.read_text()
            assert re.fullmatch(FAILURE, said), f"{words[0]} gave {code}: {said!r}"
        assert code == 0 or not (faulty and self.clean), ERRORS.read_text()
        return code == 0

    def must(self, *words, text=""):
        assert self.call(*words, text=text), f"{words[0]} then failed: {ERRORS.read_text()}"
        return OUTPUT.read_text()

    def clean_up(self):
        self.call("delete", "--force", "faulty")


def await_exit(pid):
    try:
        pidfd = os.pidfd_open(int(pid))
    except ProcessLookupError:
        return
    ended = select.select([pidfd], [], [], PATIENCE)[0]
    os.close(pidfd)
    assert ended, f"process {pid} is left: {name_of(pid)}"


def name_of(pid):
    try:
        return Path(f"/proc/{pid}/comm").read_text().strip()
    except (FileNotFoundError, ProcessLookupError):
        return None


def await_orphans(named=None):
    for orphan in orphans():
        if orphan not in EARLIER and (not named or name_of(orphan) == named):
            await_exit(orphan)


def assert_nothing_left():
    await_orphans()
    left = [path for parent in ("tests", "agentsbx") for tree in ("", "*/")
            for path in glob.glob(f"/sys/fs/cgroup/{tree}{parent}/*/")]
    left += [str(path) for path in STATE.iterdir() if not path.name.startswith(".@")]
    assert not left, f"left: {left}"
    mounts = [line for number, line in mounts_by_id().items() if number not in MOUNTS]
    assert not mounts, f"left: {mounts}"


def try_fault(kind, process, number):
    """Stops the sweep if anything is left, since all that follow would be blamed for it."""
    fault, passed = kind(process, number), False
    try:
        fault.play()
        passed = True
    except (AssertionError, subprocess.TimeoutExpired) as error:
        print(f"{mode} {process} {number} {LOG.read_text().splitlines()[-1:]}: {error}", flush=True)
        fault.clean_up()
    try:
        assert_nothing_left()
    except AssertionError as error:
        sys.exit(f"{mode} {process} {number} {LOG.read_text().splitlines()[-1:]}: {error}")
    return passed


def run(kind):
    """Returns whether any fault was mishandled."""
    # The first run fills the caches, and the second lists the calls.
    for _ in range(2):
        kind().play()
    listed = [line.split() for line in LOG.read_text().splitlines()]
    LAST_CALLS.update((process, name) for process, _, name in listed)
    calls = [(process, number) for process, number, name in sorted(listed)
             if re.fullmatch(os.environ.get("FAULT_IN", ".*"), process)
             and re.fullmatch(os.environ.get("FAULT_AT", ".*"), name)]
    stride = min(int(os.environ.get("FAULT_STRIDE", 1)), len(calls))
    chosen = calls[int(os.environ.get("FAULT_SEED", 0)) % stride::stride]
    passed = sum(try_fault(kind, process, number) for process, number in chosen)
    print(f"{scenario}, {mode}: {passed} passed of {len(chosen)} tried, out of {len(calls)} calls")
    return not (passed and passed == len(chosen))
