# A thin front to CMake. `make help` lists the targets.

BUILD ?= build
JOBS ?= $(shell nproc)
BIN := $(BUILD)/bin
SCRIPTS := common/scripts
SERVERS := stage1 stage2 stage3 stage4 stage5 capstone
MAKEFLAGS += --no-print-directory

# The program behind a short name: stage3 is stage3_select_scheduler.
program = $(or $(wildcard $(1)_*),$(1))
# Installs what the named groups of packages lack, and configures.
set_up = @$(SCRIPTS)/setup.sh $(1) && cmake -S . -B "$(BUILD)" --log-level=WARNING $(CMAKE_ARGS) >/dev/null
build = @cmake --build "$(BUILD)" --parallel $(JOBS) --target $(1)

.NOTPARALLEL:
.PHONY: all compare test lint deps-all clean help $(SERVERS)

all: ## make: set up, and build the servers and fibbench
	$(call set_up,build)
	$(call build,$(foreach server,$(SERVERS),$(call program,$(server))) fibbench)

compare: all ## make compare: run all servers side by side (ARGS=--quick for a short run)
	$(call build,peer_epoll)
	@"$(BIN)/fibbench" compare --json "$(BUILD)/compare.json" --html "$(BUILD)/compare.html" $(ARGS)

test: ## make test: run every test whose dependencies are present
	$(call set_up,build test)
	$(call build,tests)
	@$(SCRIPTS)/test.sh "$(BUILD)" --parallel $(JOBS) $(ARGS)

$(SERVERS): ## make stageN: build one stage (here and below, likewise capstone)
	$(call set_up,build)
	$(call build,$(call program,$@))

$(SERVERS:%=run-%): run-%: % ## make run-stageN: run it (ARGS="--narrate" passes options)
	@"$(BIN)/$(call program,$*)" $(ARGS)

$(SERVERS:%=test-%): test-%: ## make test-stageN: run its tests
	$(call set_up,build test)
	$(call build,servers_test walls_test)
	@$(SCRIPTS)/test.sh "$(BUILD)" --parallel $(JOBS) --tests-regex '^(servers|walls)\..*$*' $(ARGS)

$(SERVERS:%=bench-%): bench-%: % ## make bench-stageN: run the scenarios on it alone
	$(call build,fibbench)
	@"$(BIN)/fibbench" compare --only $* $(ARGS)

include $(wildcard $(SCRIPTS)/*.mk)

lint: ## make lint: check the format, and run clang-tidy and the other languages' linters
	@$(SCRIPTS)/setup.sh build test lint
	@$(SCRIPTS)/lint.sh "$(BUILD)/lint" "$(ARGS)"

deps-all: ## make deps-all: install the optional packages too
	@$(SCRIPTS)/setup.sh build test lint micro optional

clean: ## make clean: remove what was built; your exercises in my/ stay
	rm -rf "$(BUILD)"

help: ## make help: list the targets
	@sed -n 's/^[^\t#].* ## //p' $(MAKEFILE_LIST) | awk -F': ' '{ printf "%-22s %s\n", $$1, $$2 }'
