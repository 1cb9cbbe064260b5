# make bench-drafts   drafts of a small and a large workspace; BENCH=--quick only shows that it runs

.PHONY: bench-drafts
benchmarks: bench-drafts

bench-drafts: all test-tools
	BUILD_DIR=$(abspath $(BUILD)) conformance/lib/enter conformance/bench/drafts/run $(BENCH)
