# make bench-cells   cells through MCP beside ipykernel; BENCH=--quick only shows that it runs

.PHONY: bench-cells
benchmarks: bench-cells

bench-cells: all test-tools clients
	CLIENTS=$$(conformance/clients/install) BUILD_DIR=$(abspath $(BUILD)) \
		conformance/lib/enter conformance/bench/cells/run $(BENCH)
