# make bench-isolation   starts under each isolation; BENCH=--quick only shows that it runs.
# Needs `contrib/setup packages isolation`.

.PHONY: bench-isolation
benchmarks: bench-isolation

bench-isolation: all isolation-tools
	BUILD_DIR=$(abspath $(BUILD)) conformance/lib/enter conformance/bench/isolation/run $(BENCH)
