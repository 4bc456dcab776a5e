# make lint      every linter, on every file; FILES='src/net/*' narrows it to those
# make format    lays out the C files as the linter wants them

LINTABLE := .ci/* lua/*.sh conf/* conf/*/* src/*/* tests/*/* tests/*/*/* docs/examples/*
LINTED   = $(wildcard $(or $(FILES),$(LINTABLE)))
LINTED_C = $(filter %.c %.h,$(LINTED))
TIDY     = $(addprefix lint-tidy/,$(filter %.c,$(LINTED)))
SCRIPTS  = $(filter %.sh %.bash %inst %rm .ci/run,$(LINTED))

.PHONY: format lint lint-format lint-layers lint-lua lint-shell lint-python $(TIDY)

lint: lint-format lint-layers lint-lua lint-shell lint-python $(TIDY)

format:
	@clang-format -i $(LINTED_C)

lint-format:
	@$(if $(LINTED_C),clang-format --dry-run --Werror $(LINTED_C))

lint-layers:
	@tests/lint/layers.sh

lint-lua: $(if $(FILES),,$(BUILD)/script.lua)
	@$(if $^,luacheck --quiet --no-color $^ $(filter %.lua,$(LINTED)))

lint-shell:
	@$(if $(SCRIPTS),shellcheck $(SCRIPTS))

lint-python:
	@$(if $(filter %.py,$(LINTED)),mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy $(filter %.py,$(LINTED)))

lint-tidy/src/redis/script.c: $(BUILD)/script.inc

$(TIDY): lint-tidy/%:
	@clang-tidy --quiet $* -- $(ALL_CPPFLAGS) $(TEST_FLAGS) -std=c11 -fno-caret-diagnostics
