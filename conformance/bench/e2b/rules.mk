# make bench-e2b   E2B's SDK beside Docker with runc; BENCH=--quick only shows that it runs

.PHONY: bench-e2b
benchmarks: bench-e2b

bench-e2b: all test-tools clients
	BUILD_DIR=$(abspath $(BUILD)) conformance/lib/enter conformance/bench/e2b/run $(BENCH)
