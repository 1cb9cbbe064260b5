# make bench-mcp   a command through MCP beside `exec`; BENCH=--quick only shows that it runs

.PHONY: bench-mcp
benchmarks: bench-mcp

bench-mcp: all test-tools clients
	NODE_PATH=$$(conformance/clients/install)/node_modules BUILD_DIR=$(abspath $(BUILD)) \
		conformance/lib/enter conformance/bench/mcp/run $(BENCH)
