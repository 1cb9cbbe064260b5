# Installing and packaging. Included by the Makefile at the top.

.PHONY: install uninstall dist deb rpm privileged-lines

REFERENCE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard contrib/reference/*.c))
REFERENCE := $(addprefix $(BUILD)/share/,agentsbx.8 agentsbx-policy.5 agentsbx.bash agentsbx.zsh)

PROGRAMS += $(BUILD)/agentsbx-rootless

all: $(PROGRAMS) $(PROGRAM_DATA)

$(BUILD)/agentsbx-rootless: $(BUILD)/contrib/apparmor/rootless.o
	$(LINK) -o $@ $^

$(BUILD)/reference: $(REFERENCE_OBJECTS) $(BUILD)/libagentsbx.a
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)

# The manual pages and completions are printed by a program, which must run on this machine. A cross
# build makes a native one, and only for `install`, since it needs this machine's libraries too.
ifeq ($(CROSS_COMPILING),yes)
REFERENCE_PROGRAM ?= $(BUILD)/native/reference

$(BUILD)/native/reference: $(BUILD)/reference
	$(MAKE) BUILD=$(@D) CROSS_COMPILING=no CC='$(CC_FOR_BUILD)' AR=ar CFLAGS= CPPFLAGS= LDFLAGS= \
		CHECKS= BRANCH_CFLAGS= LIBRARY_CFLAGS= LIBRARY_LIBS='$(filter -l%,$(LIBRARY_LIBS))' $@
else
REFERENCE_PROGRAM := $(BUILD)/reference

all: $(REFERENCE)
endif

$(REFERENCE): $(REFERENCE_PROGRAM)
	@mkdir -p $(@D)
	$< $(@F) >$@

# Debian's zsh looks in vendor-completions under /usr, and every zsh in site-functions elsewhere.
zshdir = $(datarootdir)/zsh/site-functions
bashdir = $(datarootdir)/bash-completion/completions
# The runtime looks for its other programs there, relative to itself.
programdir = $(dir $(bindir:/=))libexec/agentsbx
apparmordir = $(datarootdir)/agentsbx/apparmor

install: all $(REFERENCE)
	install -D -m 755 -t "$(DESTDIR)$(programdir)" $(PROGRAMS)
	$(if $(PROGRAM_DATA),install -m 644 -t "$(DESTDIR)$(programdir)" $(PROGRAM_DATA))
	install -D -m 755 $(BUILD)/agentsbx "$(DESTDIR)$(bindir)/agentsbx"
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man8" $(BUILD)/share/agentsbx.8
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man5" $(BUILD)/share/agentsbx-policy.5
	install -D -m 644 $(BUILD)/share/agentsbx.bash "$(DESTDIR)$(bashdir)/agentsbx"
	install -D -m 644 $(BUILD)/share/agentsbx.zsh "$(DESTDIR)$(zshdir)/_agentsbx"
	install -D -m 644 -t "$(DESTDIR)$(datarootdir)/doc/agentsbx" docs/*
	sed 's|@programdir@|$(programdir)|' contrib/apparmor/agentsbx-rootless.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(apparmordir)/agentsbx-rootless"

uninstall:
	rm -f "$(DESTDIR)$(bindir)/agentsbx" "$(DESTDIR)$(mandir)/man8/agentsbx.8" \
		"$(DESTDIR)$(mandir)/man5/agentsbx-policy.5" "$(DESTDIR)$(bashdir)/agentsbx" \
		"$(DESTDIR)$(zshdir)/_agentsbx"
	rm -rf "$(DESTDIR)$(datarootdir)/doc/agentsbx" "$(DESTDIR)$(datarootdir)/agentsbx" \
		"$(DESTDIR)$(programdir)"

# The last commit, with a configure script, so that building it needs no autoconf.
dist: configure
	@mkdir -p build
	git archive --prefix=agentsbx-$(VERSION)/ --add-file=configure \
		--output=build/agentsbx-$(VERSION).tar.gz HEAD

# $(call package_tree,FOLDER,VARIABLES): what a package holds.
define package_tree
rm -rf $1
+$(MAKE) install DESTDIR=$1 bindir=/usr/bin datarootdir=/usr/share mandir=/usr/share/man $2
$(STRIP) --remove-section=.comment $1/usr/bin/agentsbx \
	$(addprefix $1/usr/libexec/agentsbx/,$(notdir $(PROGRAMS)))
gzip -9n $1/usr/share/man/man*/*
endef

deb: all $(REFERENCE)
	rm -f $(BUILD)/agentsbx_*.deb
	$(call package_tree,$(BUILD)/deb,zshdir=/usr/share/zsh/vendor-completions)
	contrib/debian/build $(BUILD)/deb $(VERSION) $(shell $(CC) -dumpmachine) $(BUILD)

rpm: all $(REFERENCE)
	rm -f $(BUILD)/agentsbx-*.rpm
	$(call package_tree,$(BUILD)/rpm)
	contrib/rpm/build $(BUILD)/rpm $(VERSION) $(shell $(CC) -dumpmachine) $(BUILD)

# SECURITY.md says why these do not count.
DRAFT_WORKER := $(filter-out %/draft.c %/store.c %/worker.c,$(wildcard runtime/files/draft/*.c))
UNPRIVILEGED := $(filter-out %/job.c,$(ENGINE_SOURCES)) \
	runtime/stream/redact/% runtime/gateway/% runtime/proxy/% $(DRAFT_WORKER) \
	%/envd/gunzip.c %/envd/multipart.c
# It counts apart, since it has a few capabilities only until its engine has started.
LAUNCHER_SOURCES := $(filter-out %/job.c runtime/engine/guest/%,$(ENGINE_SOURCES))

privileged-lines:
	@echo runtime $$(cat $(filter-out $(UNPRIVILEGED) runtime/agent/%,$(SOURCES)) | grep -c .)
	@echo agent $$(cat $(filter runtime/agent/%,$(filter-out $(UNPRIVILEGED),$(SOURCES))) | grep -c .)
	@echo launcher $$(cat $(LAUNCHER_SOURCES) | grep -c .)

-include $(REFERENCE_OBJECTS:.o=.d) $(BUILD)/contrib/apparmor/rootless.d
