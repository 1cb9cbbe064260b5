# make check-current  the engines' and the network's suites on Debian testing
# make check-arm64    a cross build, and a few tests under qemu
# make check-fresh    the README's two commands on a new Debian 12 and a new Debian 13

.PHONY: check-current check-arm64 check-fresh check-fresh-bookworm check-fresh-trixie

OWN_TARGET += conformance/trees/

CURRENT_SUITES ?= conformance/trees conformance/kubernetes conformance/docker conformance/podman \
	conformance/network conformance/install/docker.bats \
	$(if $(EXHAUSTIVE),$(addsuffix /docker.bats,conformance/images conformance/policy conformance/snapshot))
CURRENT_ROOTLESS_SUITES ?= conformance/trees $(if $(EXHAUSTIVE),conformance/podman)

# Needs `contrib/setup packages kubernetes isolation`, whose programs the tree borrows.
check-current: mcp-server
	@conformance/trees/current make --silent --keep-going CFLAGS=-O2 check-engines

# What check-current runs inside the tree, where the user `tester` has subordinate ids.
.PHONY: check-engines
check-engines: all test-tools deb
	@$(RUN_SUITES) $(CURRENT_SUITES); as_root=$$?; \
		TEST_USER=tester $(RUN_SUITES) $(CURRENT_ROOTLESS_SUITES) && exit $$as_root

ARM64_SUITES := $(addprefix conformance/,policy/try.bats policy/privileges.bats policy/limits.bats \
	oci/seccomp.bats network/refusals.bats)
ARM64_SAMPLE := ^(input, outputs|the policy.s keys|the filter holds|a memory kill|errno, trace|another name)

# Needs `contrib/setup packages arm64`.
check-arm64:
	@conformance/trees/arm64 conformance/run $(if $(EXHAUSTIVE),,--filter '$(ARM64_SAMPLE)') $(ARM64_SUITES)

check-fresh: check-fresh-bookworm check-fresh-trixie
check-fresh-bookworm check-fresh-trixie: check-fresh-%: $(TEST_BIN)/own-cgroups
	@conformance/trees/fresh $*
