# make bench-persist   a wake beside a plain start; BENCH=--quick only shows that it runs

.PHONY: bench-persist
benchmarks: bench-persist

bench-persist: all test-tools
	BUILD_DIR=$(abspath $(BUILD)) conformance/lib/enter conformance/bench/persist/run $(BENCH)
