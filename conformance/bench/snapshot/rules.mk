# make bench-snapshot   snapshots beside a plain start; BENCH=--quick only shows that it runs

.PHONY: bench-snapshot

bench-snapshot: all test-tools
	BUILD_DIR=$(abspath $(BUILD)) conformance/lib/enter conformance/bench/snapshot/run $(BENCH)
