# make bench-records   `result` and `exec` as records pile up; BENCH=--quick only shows that it runs

.PHONY: bench-records
benchmarks: bench-records

bench-records: all test-tools
	BUILD_DIR=$(abspath $(BUILD)) conformance/lib/enter conformance/bench/records/run $(BENCH)
