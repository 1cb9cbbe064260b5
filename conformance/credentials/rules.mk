# make check-credential-clients   real clients; needs `contrib/setup packages credentials`
# make bench-credentials          beside the plain gateway; BENCH=--quick only shows that it runs

.PHONY: check-credential-clients bench-credentials

$(BUILD)/conformance/credentials/get: conformance/credentials/clients/get.go
	CGO_ENABLED=0 GOPROXY=off go build -o $@ $<

$(BUILD)/conformance/credentials/Get.class: conformance/credentials/clients/Get.java
	javac -d $(@D) $<

check-credential-clients: all test-tools $(addprefix $(BUILD)/conformance/credentials/,get Get.class)
	@$(RUN_SUITES) conformance/credentials/clients

$(BUILD)/conformance/unit/proxy_authority: LIBRARY_LIBS += $(OPENSSL_LIBS)

$(BUILD)/conformance/tls-load: conformance/credentials/tls-load.c conformance/tools/tool.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -pthread -o $@ $< $(OPENSSL_LIBS)

benchmarks: bench-credentials
bench-credentials: all test-tools $(BUILD)/conformance/tls-load
	BUILD_DIR=$(abspath $(BUILD)) conformance/lib/enter conformance/bench/credentials/run $(BENCH)
