# The guest runs in any image, so it is static, which rules out the sanitizers. agentsbx-agent
# carries it inside.

GUEST_BASE := $(addprefix runtime/base/,arena.c error.c fd.c file.c list.c text.c)

$(BUILD)/guest: $(GUEST_SOURCES) runtime/agent/envelope.c $(GUEST_BASE) config.mk Makefile \
		$(wildcard runtime/agent/guest/*.h runtime/agent/envelope.h runtime/base/*.h)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) -Os -static-pie -s -ffunction-sections \
		-Wl,--gc-sections,-z,noexecstack -o $@ $(filter %.c,$^)

$(BUILD)/runtime/agent/guest_link.o: $(BUILD)/guest
