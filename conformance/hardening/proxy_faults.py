"""proxy_faults.py run fail|kill BUNDLE RUNTIME...: sweeps a run that uses a credential.

Whatever fails, the value reaches neither the workload nor anything that the runtime writes.
"""

import os
import sys
from pathlib import Path

import sweep
from sweep import ERRORS, OUTPUT, WORK

VALUE = os.environ["VALUE"].encode()
SEEN = WORK / "seen/report"


class Credential(sweep.Fault):
    def play(self):
        SEEN.unlink(missing_ok=True)
        self.call("run", "--bundle", sweep.bundle, "faulty", faulty=True)
        assert not self.clean or "authorized" in SEEN.read_text(), "the request failed"
        for path in (SEEN, OUTPUT, ERRORS, *sweep.STATE.rglob("*"),
                     *Path("/var/log/agentsbx").rglob("*")):
            assert not path.is_file() or VALUE not in path.read_bytes(), f"{path} has the value"
        self.must("delete", "--force", "faulty")


sys.exit(sweep.run(Credential))
