# make bench      agentsbx beside other runtimes and sandboxes; BENCH=--quick only shows that it runs
#                 BENCH="--before PATH" adds another agentsbx binary
# make bench-vm   `run` on cgroup v2, with the config that `make bench` captured

.PHONY: bench bench-vm

PEERS ?= build/conda/bench/bin
SPEED := conformance/lib/enter /usr/bin/python3 -B conformance/bench/speed/main.py $(BENCH)

bench: all test-tools
	rivals=$$(conformance/bench/speed/install-rivals) && \
		BUILD_DIR=$(abspath $(BUILD)) $(SPEED) --peers $(PEERS) --rivals "$$rivals"

# conda-forge's crun has no eBPF, which cgroup v2 needs, so this one takes Debian's.
bench-vm: all test-tools
	conformance/vm/run $(SPEED) --same-config --no-targets --only run
