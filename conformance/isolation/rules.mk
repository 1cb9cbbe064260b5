# make check-isolation   one suite under each isolation (ISOLATIONS=... for some).
# Needs `contrib/setup packages isolation`.

.PHONY: check-isolation isolation-tools

OWN_TARGET += conformance/isolation/
ISOLATIONS ?= gvisor microvm wasm

$(BUILD)/conformance/probe: conformance/isolation/probe.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O1 -s -static -o $@ $<

# Without an execute bit, as a module usually comes.
$(BUILD)/conformance/probe.wasm: conformance/isolation/probe.c
	@mkdir -p $(@D)
	clang --target=wasm32-wasi -std=gnu11 $(WARNINGS) -Os -s -o $@ $<
	chmod 644 $@

isolation-tools: test-tools $(BUILD)/conformance/probe $(BUILD)/conformance/probe.wasm

.PHONY: pyodide
pyodide:
	@conformance/isolation/install-pyodide >/dev/null

check-isolation: all isolation-tools $(if $(filter wasm,$(ISOLATIONS)),pyodide)
	@BUILD_DIR=$(abspath $(BUILD)) conformance/isolation/run $(ISOLATIONS)
