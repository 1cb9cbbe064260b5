# make lint: every linter on all the code that git knows or would add, tests included.
# With -j it uses more cores, and clang-tidy reads again only the files that have changed.

.PHONY: lint lint-layers lint-format lint-tidy lint-shell lint-python

lint: lint-layers lint-format lint-tidy lint-shell lint-python

PROJECT_FILES = $(wildcard $(shell git ls-files --cached --others --exclude-standard))
# Scripts are known by their first line as well as by their names.
scripts_for = $(shell awk 'FNR == 1 { if (/^\#!.*[\/ ]($1)$$/) print FILENAME; nextfile }' \
	$(PROJECT_FILES))
SHELL_FILES = $(sort $(filter %.sh %.bash %.bats,$(PROJECT_FILES)) $(call scripts_for,sh|bash))
PYTHON_FILES = $(sort $(filter %.py,$(PROJECT_FILES)) $(call scripts_for,python3))

lint-layers: $(filter $(BUILD)/runtime/supervisor/%,$(OBJECTS))
	conformance/layers $^

lint-format:
	clang-format --dry-run --Werror $(filter %.c %.h,$(PROJECT_FILES))

TIDY_SOURCES := $(filter %.c,$(PRODUCT_FILES)) $(wildcard contrib/*/*.c conformance/*/*.c)
# Nine tenths of a full run go into the few functions whose paths the analyzer cannot exhaust. It gives
# each function up after this many states; 225000 is its own default.
TIDY_NODES := $(if $(EXHAUSTIVE),225000,15000)
TIDY_STAMPS := build/tidy$(if $(EXHAUSTIVE),/exhaustive)
lint-tidy: $(TIDY_SOURCES:%=$(TIDY_STAMPS)/%.ok)

$(TIDY_STAMPS)/%.ok: % .clang-tidy $(filter %.h,$(PRODUCT_FILES)) $(wildcard conformance/*/*.h)
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(LANGUAGE) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)
	@touch $@

lint-shell:
	shellcheck $(SHELL_FILES)

lint-python:
	$(if $(PYTHON_FILES),flake8 --max-line-length 100 $(PYTHON_FILES))
	$(foreach file,$(PYTHON_FILES),mypy --cache-dir build/mypy --ignore-missing-imports \
		--no-error-summary $(if $(filter conformance/%,$(file)),,--strict) $(file) &&) true
