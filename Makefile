# make              build/agentsbx and its helper programs
# make install      honours DESTDIR and prefix
# make dist, deb, rpm    a tarball or a package, in build/
# make WERROR=1     warnings are errors
# make SANITIZE=1   build/sanitize/agentsbx, under ASan and UBSan
# The targets for tests are in conformance/rules.mk.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean distclean

ifeq ($(filter clean distclean,$(MAKECMDGOALS)),)
include config.mk
endif

ifdef SANITIZE
BUILD := build/sanitize
CHECKS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 \
	-DARENA_UNPOOLED
else
BUILD := build
CHECKS := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3
endif

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla $(if $(WERROR),-Werror)
# The spec has a section named linux, which GNU C defines as a macro.
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -Ulinux -iquote . -iquote runtime $(LIBRARY_CFLAGS) \
	-DAGENTSBX_VERSION='"$(VERSION)"' -DKEEPER_PROGRAM='"$(BUILD)/keeper"' \
	-DGUEST_PROGRAM='"$(BUILD)/guest"'
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection $(BRANCH_CFLAGS)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) $(CHECKS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(CHECKS) -pie -Wl,-z,relro,-z,now,-z,noexecstack $(LDFLAGS)

# The keeper is a program of its own, without libc, that the binary carries inside it.
# As PIE, clang gives it a second mapping of its file, which CRIU cannot restore.
KEEPER := runtime/backend/native/keeper
KEEPER_SOURCE := $(KEEPER)/keeper.c
KEEPER_FLAGS := -Os -static -nostdlib -ffreestanding -fno-pie -fno-stack-protector -U_FORTIFY_SOURCE \
	-fno-asynchronous-unwind-tables -s -Wl,-z,noexecstack,-z,noseparate-code,--build-id=none,-e,keeper_main

PRODUCT_FILES := $(sort $(shell find oci hooks runtime -name "*.[ch]"))
GUEST_SOURCES := $(wildcard runtime/agent/guest/*.c)
SOURCES := $(filter-out $(KEEPER_SOURCE) $(GUEST_SOURCES),$(filter %.c,$(PRODUCT_FILES)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

AGENT_OBJECTS := $(filter $(BUILD)/runtime/agent/%,$(OBJECTS))
# The runtime shares only the description of a job with the launcher.
ENGINE_OBJECTS := $(filter-out %/job.o,$(filter $(BUILD)/runtime/engine/%,$(OBJECTS)))
PROXY_OBJECTS := $(filter $(BUILD)/runtime/proxy/%,$(OBJECTS))

# What goes into libexec/agentsbx. A folder's rules.mk may add to either list.
PROGRAMS := $(BUILD)/agentsbx-agent
PROGRAM_DATA :=

all: $(BUILD)/agentsbx

configure: configure.ac
	autoconf --force

# A second run keeps the options of the first.
config.mk: configure contrib/config.mk.in
	if [ -x config.status ]; then ./config.status --recheck && ./config.status; else ./configure; fi

$(BUILD)/%.o: %.c config.mk Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/keeper: $(KEEPER_SOURCE) $(KEEPER)/syscall.h runtime/supervisor/keeper_protocol.h config.mk Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(KEEPER_FLAGS) -o $@ $<

$(BUILD)/$(KEEPER)/launch.o: $(BUILD)/keeper
$(BUILD)/runtime/agent/cell/drivers.o: runtime/agent/cell/driver.py runtime/agent/cell/driver.js

$(BUILD)/libagentsbx.a: $(filter-out %/cli/main.o $(ENGINE_OBJECTS) $(AGENT_OBJECTS) \
	$(PROXY_OBJECTS),$(OBJECTS))
$(BUILD)/libagent.a: $(filter-out %/agent/main.o,$(AGENT_OBJECTS))
$(BUILD)/libagentsbx.a $(BUILD)/libagent.a:
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/agentsbx: $(BUILD)/runtime/cli/main.o $(BUILD)/libagentsbx.a
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/agentsbx-agent: $(BUILD)/runtime/agent/main.o $(BUILD)/libagent.a $(BUILD)/libagentsbx.a
	$(LINK) -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS)

clean:
	rm -rf build

distclean: clean
	rm -rf autom4te.cache configure configure~ config.log config.mk config.status

include runtime/agent/guest/rules.mk
include runtime/engine/rules.mk
include runtime/proxy/rules.mk
include contrib/rules.mk
include conformance/rules.mk
-include $(OBJECTS:.o=.d)
