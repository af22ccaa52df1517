### The workshop (docs/workshop/README.md)

.PHONY: offline doctor

WORKSHOP_GROUPS = $(shell awk '/^[a-z]/ { gsub(",", " ", $$2); print $$2 }' $(WORKSHOP_SCRIPTS)/needs.txt)

offline: ## make offline: fetch and build now, so that the whole workshop then needs no network
	$(call set_up,$(WORKSHOP_GROUPS))
	@$(SCRIPTS)/javascript/install.sh
	@$(MAKE) all live doctor

doctor: ## make doctor: try this machine, and say how to fix what the workshop lacks
	@$(WORKSHOP_SCRIPTS)/doctor.sh $(ARGS)

# Where the learner's copies are. The script and CMake both read it.
COPIES ?= my
export FIBLOOP_COPIES = $(COPIES)
workshop = @$(WORKSHOP_SCRIPTS)/workshop.sh

.PHONY: workshop
workshop: ## make workshop: set up the next exercise, and check it whenever you save; FROM=6 starts there
	$(call set_up,build)
	@$(WORKSHOP_SCRIPTS)/workshop_watch.sh "$(BUILD)" $(JOBS) "$(FROM)"

exercise-%: ## make exercise-N: create your working copy in my/; N is 1 to 10, or a name
	$(workshop) lay "$*"

check-%: ## make check-N: build your copy and probe it
	$(workshop) require "$*"
	$(call set_up,build)
	$(workshop) check "$*" "$(BUILD)" $(JOBS)

my-%: ## make my-stageN: build your copy (or my-NAME)
	$(workshop) require "$*"
	$(call set_up,build)
	$(workshop) build "$*" "$(BUILD)" $(JOBS)

run-my-%: my-% ## make run-my-stageN: run it (ARGS="--narrate" passes options)
	@"$(BIN)/my_$*" $(ARGS)

hint-%: ## make hint-N: show the next of three hints
	$(workshop) hint "$*"

reset-%: ## make reset-N: start afresh, and keep your copy in my/backups
	$(workshop) reset "$*"

mine-%: ## make mine-N: build your copy on the earlier stages that you have solved
	$(workshop) rebase "$*" mine

ours-%: ## make ours-N: build it on our earlier stages instead
	$(workshop) rebase "$*" ours

solution-%: ## make solution-N: show how the real stage differs from your copy
	$(workshop) solution "$*"

diff-%: ## make diff-N: show what stage N changed (FROM=M for an earlier one, FILE=F for one file)
	$(workshop) changes "$*" "$(FROM)" "$(FILE)"

TRAPS := $(addprefix trap-,dangling-reference stack-overflow sigpipe short-write)
.PHONY: $(TRAPS)
trap_program = $(subst -,_,$@)

$(TRAPS): ## make trap-NAME: run one of docs/workshop/traps.md, and its fix
	$(call set_up,build)
	$(call build,$(trap_program))
	@ulimit -c 0; for option in "" " --fixed"; do \
	  printf '\n$$ %s\n' "$(BIN)/$(trap_program)$$option"; \
	  "$(BIN)/$(trap_program)" $$option; code=$$?; \
	  [ $$code -le 128 ] || echo "[killed by SIG$$(kill -l $$code)]"; \
	done

include $(addprefix $(WORKSHOP_SCRIPTS)/,timeline.mk handouts.mk)
