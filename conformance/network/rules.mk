# make bench-gateway   the gateway beside a direct connection; BENCH=--quick only shows that it runs

.PHONY: bench-gateway

$(BUILD)/conformance/musl-resolve: conformance/network/musl-resolve.c
	@mkdir -p $(@D)
	musl-gcc -O1 -s -static -o $@ $<

$(BUILD)/conformance/without-nft-socket.so: conformance/network/without-nft-socket.c
	@mkdir -p $(@D)
	$(CC) -O1 -D_GNU_SOURCE -shared -fPIC -o $@ $<

test-programs check-vm check-engines: $(BUILD)/conformance/musl-resolve \
	$(BUILD)/conformance/without-nft-socket.so

bench-gateway: all test-tools
	BUILD_DIR=$(abspath $(BUILD)) conformance/lib/enter conformance/bench/gateway/run $(BENCH)
