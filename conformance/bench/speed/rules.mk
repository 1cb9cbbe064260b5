# make bench      agentsbx beside crun, runc and bubblewrap; BENCH=--quick only shows that it runs
#                 BENCH="--before PATH" adds another agentsbx binary
# make bench-vm   `run` on cgroup v2, with the config that `make bench` captured

.PHONY: bench bench-vm

PEERS ?= build/conda/bench/bin
SPEED := conformance/lib/enter /usr/bin/python3 -B conformance/bench/speed/main.py $(BENCH)

bench: all test-tools
	BUILD_DIR=$(abspath $(BUILD)) $(SPEED) --peers $(PEERS)

# conda-forge's crun has no eBPF, which cgroup v2 needs, so this one takes Debian's.
bench-vm: all test-tools
	conformance/vm/run $(SPEED) --same-config --only run
