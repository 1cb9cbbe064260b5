# make soak          10,000 runs and 10,000 execs, and 1,000 of each thing that an agent does
# make check-faults  a fault at every system call, where `make check` takes a sample
# make coverage      the lines that the host and VM suites reach together

.PHONY: soak check-faults coverage

soak: all test-tools
	SOAK_ROUNDS=10000 $(RUN_SUITES) conformance/*/*soak.bats

check-faults: all test-tools
	FAULT_STRIDE=1 $(RUN_SUITES) conformance/hardening/*faults.bats

coverage:
	conformance/coverage
