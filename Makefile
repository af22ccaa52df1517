# A thin front to CMake. `make help` lists the targets.

BUILD ?= build
JOBS ?= $(shell nproc)
BIN := $(BUILD)/bin
SCRIPTS := common/scripts
WORKSHOP_SCRIPTS := common/workshop/scripts
SERVERS := stage1 stage2 stage3 stage4 stage5 stage6 stage7 stage8 stage9 stage10 capstone
MAKEFLAGS += --no-print-directory

# The program behind a short name: stage3 is stage3_select_scheduler.
program = $(or $(notdir $(wildcard $(1)_* common/workshop/$(1)_*)),$(1))
# Installs what the named groups of packages lack, and configures if there is need.
set_up = @$(SCRIPTS)/configure.sh "$(BUILD)" "$(1)" $(CMAKE_ARGS)
build = @$(SCRIPTS)/build.sh "$(BUILD)" $(JOBS) $(1)

.NOTPARALLEL:
.PHONY: all compare deps-all clean help $(SERVERS)

### The servers (N is 1 to 10, and you may write capstone in place of stageN)

all: ## make: set up, and build the servers and fibbench
	$(call set_up,build)
	$(call build,$(foreach server,$(SERVERS),$(call program,$(server))) fibbench)

compare: all $(MY:%=my-stage%) ## make compare: run all servers side by side (MY=3 adds your copy, ARGS=--quick is short)
	@"$(BIN)/fibbench" compare --json "$(BUILD)/compare.json" --html "$(BUILD)/compare.html" \
	  --chart "$(BUILD)/compare.svg" \
	  $(foreach n,$(MY),--server 'my-stage$(n)="$(BIN)/my_stage$(n)" --port 0') $(ARGS)

$(SERVERS): ## make stageN: build one stage
	$(call set_up,build)
	$(call build,$(call program,$@))

$(SERVERS:%=run-%): run-%: % ## make run-stageN: run it (ARGS="--narrate" passes options)
	@"$(BIN)/$(call program,$*)" $(ARGS)

deps-all: ## make deps-all: install the optional packages too
	@$(SCRIPTS)/setup.sh compiler test lint micro compare-data optional $(WORKSHOP_GROUPS)
	@$(SCRIPTS)/javascript/install.sh

clean: ## make clean: remove what was built; your exercises in my/ stay
	rm -rf "$(BUILD)"

# A line that starts with three hashes is a heading, and two after a target start its description.
help:
	@awk -F': ' '/^### / { printf "%s%s\n", gap, substr($$0, 5); gap = "\n" } \
	  sub(/^[^\t#].* ## /, "") { printf "  %-24s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include $(WORKSHOP_SCRIPTS)/workshop.mk $(addprefix $(SCRIPTS)/,library.mk bench.mk checks.mk)
