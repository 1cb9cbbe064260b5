# Tests. Included by the Makefile at the top. README.md here describes them.
#
# make check        the unit tests, then the bats suites of this host (SUITES=... for some)
# make check-unit   the unit tests alone, which need no root
# make check-rootless   what an agent uses, as the user nobody
# make check-vm     the suites in a VM with cgroup v2, systemd and AppArmor (PASSES=... for some)
# make check-all    all that CI runs, with every sample taken whole
# make test-tools   what conformance/run needs besides the runtime

.PHONY: check check-all check-rootless check-unit check-vm test-tools test-programs

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard conformance/unit/*.c))

$(UNIT_TESTS): %: %.o $(BUILD)/libagent.a $(BUILD)/libengine.a $(BUILD)/libproxy.a \
		$(BUILD)/libagentsbx.a
	$(LINK) -o $@ $^ $(LIBRARY_LIBS) -lcmocka

# The tools are static, to start fast under emulation and to run in any root.
TEST_BIN := $(BUILD)/conformance/bin
TEST_TOOLS := $(patsubst conformance/tools/%.c,$(TEST_BIN)/%,$(wildcard conformance/tools/*.c))
BUILD_TOOL = $(CC) $(LANGUAGE) $(WARNINGS) -O1 -s -static -pthread -o $@ $(filter %.c,$^) -lseccomp

$(TEST_BIN)/%: conformance/tools/%.c conformance/tools/tool.h
	@mkdir -p $(@D)
	$(BUILD_TOOL)

$(TEST_BIN)/payload: $(wildcard conformance/payload/*.[ch]) conformance/tools/tool.h
	@mkdir -p $(@D)
	$(BUILD_TOOL)

$(BUILD)/conformance/rootfs: conformance/lib/make-rootfs $(TEST_BIN)/payload
	$< $@ $(TEST_BIN)/payload

test-tools: $(TEST_TOOLS) $(BUILD)/conformance/rootfs

# Shared, the two sanitizers keep separate logs, and UBSan's ignores log_path.
ifdef SANITIZE
LDFLAGS += -static-libasan -static-libubsan
endif

# An instrumented build is not packaged.
INSTRUMENTED := $(SANITIZE)$(wildcard .coverage)

CLIENT_SUITES := conformance/clients/ conformance/e2b/

# Every folder of bats files, but for those that have a target of their own.
OWN_TARGET += conformance/vm/ conformance/kubernetes/ $(CLIENT_SUITES)
SUITES ?= $(filter-out $(OWN_TARGET) $(if $(INSTRUMENTED),conformance/package/), \
	$(sort $(dir $(wildcard conformance/*/*.bats))))
RUN_SUITES = BUILD_DIR=$(abspath $(BUILD)) conformance/run

check-unit: $(UNIT_TESTS)
	@$(RUN_SUITES) $(UNIT_TESTS)

test-programs: test-tools $(UNIT_TESTS) $(if $(INSTRUMENTED),,deb rpm)

# Made here, since the suites have no network.
.PHONY: debian-root mcp-server clients
clients:
	@conformance/lib/retry conformance/clients/install >/dev/null
debian-root:
	@conformance/policy/make-debian-root >/dev/null
mcp-server:
	@conformance/lib/retry conformance/docker/install-mcp-server >/dev/null

check: all test-programs debian-root mcp-server
	@$(RUN_SUITES) $(UNIT_TESTS) $(SUITES)

# Too slow for the VM, where the other rootless passes run.
ROOTLESS_SUITES ?= conformance/agent conformance/cells conformance/mcp \
	conformance/drafts conformance/images conformance/persist \
	conformance/snapshot/rollback.bats conformance/policy/lifetime.bats conformance/hardening/traps.bats \
	conformance/policy/background.bats \
	conformance/policy/history.bats $(wildcard conformance/policy/try*.bats)

check-rootless: all test-tools
	@conformance/as-nobody $(ROOTLESS_SUITES)

# Needs `contrib/setup packages clients`.
.PHONY: check-clients
check-clients bench-cells bench-e2b bench-mcp: export PATH := /var/cache/agentsbx-clients/bin:$(PATH)
check-clients: all test-tools clients
	@$(RUN_SUITES) $(CLIENT_SUITES)
	@$(if $(INSTRUMENTED),true,conformance/as-nobody $(CLIENT_SUITES))

# Needs `contrib/setup packages kubernetes`.
.PHONY: check-kubernetes
check-kubernetes: all test-tools deb
	@$(RUN_SUITES) conformance/kubernetes

check-vm: all test-tools
	@conformance/vm/check $(PASSES)

check-all:
	@EXHAUSTIVE=1 .ci/run

# Those that run on this host. Each needs the machine to itself, so use no -j.
.PHONY: benchmarks
benchmarks: bench bench-images bench-gateway bench-disk bench-snapshot

include conformance/lint.mk $(wildcard conformance/*/rules.mk conformance/bench/*/rules.mk)
-include $(UNIT_TESTS:=.d)
