# The launcher and the guest's agent run in roots that have no libraries, so they are static, which
# rules out the sanitizers. The unit tests and the fuzzers get the same code from libengine.a.

ENGINE_SOURCES := $(filter runtime/engine/%,$(SOURCES))
ENGINE_SHARED := $(filter-out runtime/engine/launcher/% runtime/engine/guest/%,$(ENGINE_SOURCES)) \
	$(filter oci/% runtime/base/% runtime/archive/% runtime/linux/%,$(SOURCES))
static_objects = $(patsubst %.c,$(BUILD)/static/%.o,$(1))

$(BUILD)/static/%.o: %.c config.mk Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 \
		-ffunction-sections -MMD -MP -c -o $@ $<

$(BUILD)/static/libshared.a: $(call static_objects,$(ENGINE_SHARED))
$(BUILD)/libengine.a: $(filter-out %/main.o,$(ENGINE_OBJECTS))
$(BUILD)/static/libshared.a $(BUILD)/libengine.a:
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/agentsbx-launcher: $(call static_objects,$(filter runtime/engine/launcher/%,$(SOURCES)))
$(BUILD)/agentsbx-guest: $(call static_objects,$(filter runtime/engine/guest/%,$(SOURCES)))
$(BUILD)/agentsbx-launcher $(BUILD)/agentsbx-guest: $(BUILD)/static/libshared.a
	$(CC) -static-pie -s -Wl,--gc-sections,-z,relro,-z,now,-z,noexecstack -o $@ \
		$(filter %.o,$^) $(filter %.a,$^)

PROGRAMS += $(BUILD)/agentsbx-launcher $(BUILD)/agentsbx-guest

-include $(patsubst %.o,%.d,$(call static_objects,$(ENGINE_SOURCES) $(ENGINE_SHARED)))
