"""faults.py SCENARIO fail|kill BUNDLE RUNTIME...: sweeps the commands that an engine calls.

Whatever fails, the workload runs fully confined or not at all.
"""

import os
import re
import sys

import sweep
from sweep import ERRORS, WORK, await_exit

SEEN, PID = WORK / "seen/report", WORK / "pid"


class Lifecycle(sweep.Fault):
    network = None
    expected = None

    def step(self, *words):
        return self.call(*words, faulty=words[0] == sweep.scenario)

    def create(self):
        created = self.step("create", "--bundle", sweep.bundle, "--pid-file", str(PID), "faulty")
        assert created or sweep.scenario == "create", ERRORS.read_text()
        try:
            self.network = os.readlink(f"/proc/{PID.read_text()}/ns/net") if created else None
        except OSError:
            pass
        return created

    def play(self):
        if sweep.scenario == "run":
            self.step("run", "--bundle", sweep.bundle, "faulty")
        elif self.create() and self.step("start", "faulty"):
            if sweep.scenario == "exec":
                self.step("exec", "faulty", "sh", "/report")
            elif sweep.scenario == "delete":
                self.step("delete", "--force", "faulty")
            else:
                await_exit(PID.read_text())
        self.must("delete", "--force", "faulty")
        found = confinement(self)
        if self.clean:
            assert found or sweep.scenario == "delete", "the workload did not report"
            Lifecycle.expected = found
        assert found in (None, self.expected), f"it ran with {set(found) ^ set(self.expected)}"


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


sys.exit(sweep.run(Lifecycle))
