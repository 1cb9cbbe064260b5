# Installing and packaging. Included by the Makefile at the top.

.PHONY: install uninstall dist deb privileged-lines

REFERENCE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard contrib/reference/*.c))
REFERENCE := $(addprefix $(BUILD)/share/,agentsbx.8 agentsbx-policy.5 agentsbx.bash agentsbx.zsh)

all: $(REFERENCE)

$(BUILD)/reference: $(REFERENCE_OBJECTS) $(BUILD)/libagentsbx.a
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)

$(REFERENCE): $(BUILD)/reference
	@mkdir -p $(@D)
	$< $(@F) >$@

# Debian's zsh looks in vendor-completions under /usr, and every zsh in site-functions elsewhere.
zshdir = $(datarootdir)/zsh/site-functions
bashdir = $(datarootdir)/bash-completion/completions
# The runtime looks for its other programs there, relative to itself.
programdir = $(dir $(bindir:/=))libexec/agentsbx

install: all
	install -D -m 755 -t "$(DESTDIR)$(programdir)" $(BUILD)/agentsbx-agent
	install -D -m 755 $(BUILD)/agentsbx "$(DESTDIR)$(bindir)/agentsbx"
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man8" $(BUILD)/share/agentsbx.8
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man5" $(BUILD)/share/agentsbx-policy.5
	install -D -m 644 $(BUILD)/share/agentsbx.bash "$(DESTDIR)$(bashdir)/agentsbx"
	install -D -m 644 $(BUILD)/share/agentsbx.zsh "$(DESTDIR)$(zshdir)/_agentsbx"
	install -D -m 644 -t "$(DESTDIR)$(datarootdir)/doc/agentsbx" docs/*

uninstall:
	rm -f "$(DESTDIR)$(bindir)/agentsbx" "$(DESTDIR)$(mandir)/man8/agentsbx.8" \
		"$(DESTDIR)$(mandir)/man5/agentsbx-policy.5" "$(DESTDIR)$(bashdir)/agentsbx" \
		"$(DESTDIR)$(zshdir)/_agentsbx"
	rm -rf "$(DESTDIR)$(datarootdir)/doc/agentsbx" "$(DESTDIR)$(programdir)"

# The last commit, with a configure script, so that building it needs no autoconf.
dist: configure
	@mkdir -p build
	git archive --prefix=agentsbx-$(VERSION)/ --add-file=configure \
		--output=build/agentsbx-$(VERSION).tar.gz HEAD

deb: all
	rm -rf $(BUILD)/deb $(BUILD)/agentsbx_*.deb
	$(MAKE) install DESTDIR=$(BUILD)/deb bindir=/usr/bin datarootdir=/usr/share \
		mandir=/usr/share/man zshdir=/usr/share/zsh/vendor-completions
	contrib/debian/build $(BUILD)/deb $(VERSION) $(BUILD)

# SECURITY.md says why these do not count.
DRAFT_WORKER := $(filter-out %/draft.c %/store.c %/worker.c,$(wildcard runtime/files/draft/*.c))
UNPRIVILEGED := runtime/stream/redact/% runtime/gateway/% $(DRAFT_WORKER) \
	%/envd/gunzip.c %/envd/multipart.c

privileged-lines:
	@echo runtime $$(cat $(filter-out $(UNPRIVILEGED) runtime/agent/%,$(SOURCES)) | grep -c .)
	@echo agent $$(cat $(filter runtime/agent/%,$(filter-out $(UNPRIVILEGED),$(SOURCES))) | grep -c .)

-include $(REFERENCE_OBJECTS:.o=.d)
