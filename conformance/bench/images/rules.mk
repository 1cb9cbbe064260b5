# make bench-images   a start from an image beside a plain one; BENCH=--quick only shows that it runs

.PHONY: bench-images

bench-images: all test-tools
	BUILD_DIR=$(abspath $(BUILD)) conformance/lib/enter conformance/bench/images/run $(BENCH)
