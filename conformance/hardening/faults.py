"""faults.py SCENARIO fail|kill BUNDLE RUNTIME...: one fault at each system call in turn.

Whatever fails, the workload runs fully confined or not at all, nothing hangs, a failure has a line
that says what failed, and `delete --force` leaves nothing. With FAULT_STRIDE=N it takes every Nth
call, from one that depends on FAULT_SEED. FAULT_IN narrows it to the processes that match.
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
SEEN, LOG, PID, ERRORS = (WORK / name for name in ("seen/report", "calls", "pid", "errors"))
STATE = Path(runtime[runtime.index("--root") + 1])
PATIENCE = int(os.environ["AWAIT_SECONDS"])
REAPER = Path(os.environ["TESTBED"], "reaper").read_text().strip()
EARLIER = Path(f"/proc/{REAPER}/task/{REAPER}/children").read_text().split()


def mounts_by_id():
    lines = Path("/proc/self/mountinfo").read_text().splitlines()
    return {line.split()[0]: line for line in lines}


MOUNTS = mounts_by_id()


class Fault:
    def __init__(self, process="none", number=0):
        self.wrapper = ["inject", str(LOG), process, str(number), mode]
        self.network = None

    def call(self, *words, faulty=False):
        with ERRORS.open("w") as errors:
            code = subprocess.run([*(self.wrapper if faulty else []), *runtime, *words],
                                  stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                  stderr=errors, timeout=PATIENCE, check=False).returncode
        # A process is killed by the fault, when a helper is lost, or by the keeper's own filter,
        # which takes a voided call for a forbidden one.
        if code not in (0, 128 + signal.SIGKILL, 128 + signal.SIGSYS):
            said = ERRORS.read_text()
            assert re.fullmatch(r"(agentsbx: \S.*\n)+", said), f"{words[0]} gave {code}: {said!r}"
        return code == 0

    def step(self, *words):
        return self.call(*words, faulty=words[0] == scenario)

    def create(self):
        created = self.step("create", "--bundle", bundle, "--pid-file", str(PID), "faulty")
        assert created or scenario == "create", ERRORS.read_text()
        try:
            self.network = os.readlink(f"/proc/{PID.read_text()}/ns/net") if created else None
        except OSError:
            pass
        return created

    def play(self):
        if scenario == "run":
            self.step("run", "--bundle", bundle, "faulty")
        elif self.create() and self.step("start", "faulty"):
            if scenario == "exec":
                self.step("exec", "faulty", "sh", "/report")
            elif scenario == "delete":
                self.step("delete", "--force", "faulty")
            else:
                await_exit(PID.read_text())
        assert self.call("delete", "--force", "faulty"), ERRORS.read_text()


def await_exit(pid):
    try:
        pidfd = os.pidfd_open(int(pid))
    except ProcessLookupError:
        return
    ended = select.select([pidfd], [], [], PATIENCE)[0]
    os.close(pidfd)
    assert ended, f"process {pid} is left: {Path(f'/proc/{pid}/comm').read_text()}"


def confinement(fault):
    """What the workload reported, less what differs from run to run, or None if it didn't end."""
    lines = SEEN.read_text().splitlines() if SEEN.exists() else []
    SEEN.unlink(missing_ok=True)
    if lines[-1:] != ["end"]:
        return None
    assert lines[0] not in (fault.network, os.readlink("/proc/self/ns/net")), "not isolated"
    kept = []
    for line in lines[1:]:
        if re.match(r"\d+ \d+ \d+:\d+ ", line):
            kept.append(" ".join(line.split()[4:6]))
        elif re.match(r"(Cap|[UG]id|Groups|NoNew|Seccomp)\w*:|Max |\d+:|[^:]*$", line):
            kept.append(re.sub(r"exec-\w+", "exec", line))
        elif re.match(r" *\w+: +\d+( +\d+){15}", line):
            kept.append(line.split(":")[0])
    return kept


def assert_nothing_left():
    for orphan in Path(f"/proc/{REAPER}/task/{REAPER}/children").read_text().split():
        if orphan not in EARLIER:
            await_exit(orphan)
    left = glob.glob("/sys/fs/cgroup/*/tests/*/") + glob.glob("/sys/fs/cgroup/tests/*/")
    left += [str(path) for path in STATE.iterdir() if path.name != ".@seccomp"]
    assert not left, f"left: {left}"
    mounts = [line for number, line in mounts_by_id().items() if number not in MOUNTS]
    assert not mounts, f"left: {mounts}"


def try_fault(process, number, expected):
    """Stops the sweep if anything is left, since all that follow would be blamed for it."""
    fault, passed = Fault(process, number), False
    try:
        fault.play()
        found = confinement(fault)
        assert found in (None, expected), f"it ran with {set(found) ^ set(expected)}"
        passed = True
    except (AssertionError, subprocess.TimeoutExpired) as error:
        print(f"{mode} {process} {number} {LOG.read_text().splitlines()[-1:]}: {error}", flush=True)
        fault.call("delete", "--force", "faulty")
    try:
        assert_nothing_left()
    except AssertionError as error:
        sys.exit(f"{mode} {process} {number} {LOG.read_text().splitlines()[-1:]}: {error}")
    return passed


def main():
    # The first run fills the seccomp cache, and the second lists the calls.
    for _ in range(2):
        clean = Fault()
        clean.play()
        expected = confinement(clean)
    assert expected or scenario == "delete", "the workload did not report"
    calls = sorted(line.split()[:2] for line in LOG.read_text().splitlines())
    calls = [call for call in calls if re.fullmatch(os.environ.get("FAULT_IN", ".*"), call[0])]
    stride = int(os.environ.get("FAULT_STRIDE", 1))
    chosen = calls[int(os.environ.get("FAULT_SEED", 0)) % stride::stride]
    passed = sum(try_fault(process, number, expected) for process, number in chosen)
    print(f"{mode}: {passed} passed of {len(chosen)} tried, out of {len(calls)} calls")
    return not (passed and passed == len(chosen))


sys.exit(main())
