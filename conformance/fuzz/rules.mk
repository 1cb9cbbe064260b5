# make fuzz        each target for FUZZ_SECONDS, keeping what it learns in build/fuzz/corpus
# make check-fuzz  the seeds and past findings, then a short run with a fixed seed
# A finding lands in build/fuzz. Once mended, it joins conformance/fuzz/seeds/TARGET.

.PHONY: fuzz check-fuzz fuzz-targets

FUZZ_NAMES := $(basename $(notdir $(wildcard conformance/fuzz/*.c)))
FUZZ_SECONDS ?= 600
FUZZ_CHECKS := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -O1 \
	-DARENA_UNPOOLED

$(BUILD)/conformance/fuzz/%: $(BUILD)/conformance/fuzz/%.o $(BUILD)/libagent.a \
		$(BUILD)/libengine.a $(BUILD)/libproxy.a $(BUILD)/libagentsbx.a
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBRARY_LIBS)

.PRECIOUS: $(BUILD)/conformance/fuzz/%.o

fuzz-targets:
	$(MAKE) BUILD=build/fuzz CC=clang SANITIZE= WERROR= CHECKS='$(FUZZ_CHECKS)' \
		$(FUZZ_NAMES:%=build/fuzz/conformance/fuzz/%)

fuzz: $(FUZZ_NAMES:%=fuzz-long-%)
check-fuzz: $(FUZZ_NAMES:%=fuzz-short-%)

fuzz-long-%: fuzz-targets
	conformance/fuzz/run $* build/fuzz/corpus/$* -max_total_time=$(FUZZ_SECONDS)

fuzz-short-%: fuzz-targets
	rm -rf build/fuzz/short/$*
	conformance/fuzz/run $* build/fuzz/short/$* -seed=1 -runs=20000 -max_total_time=5

-include $(wildcard $(BUILD)/conformance/fuzz/*.d)
