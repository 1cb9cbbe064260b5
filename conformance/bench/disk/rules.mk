# make bench-disk   the overshoot and the cost of the sampled `disk`; BENCH=--quick only shows that it runs

.PHONY: bench-disk

bench-disk: all test-tools
	BUILD_DIR=$(abspath $(BUILD)) conformance/lib/enter conformance/bench/disk/run $(BENCH)
