# The workshop's exercises; see docs/workshop/exercises/README.md.

# Where the learner's copies are. The script and CMake both read it.
COPIES ?= my
export FIBLOOP_COPIES = $(COPIES)
workshop = @$(SCRIPTS)/workshop.sh

exercise-%: ## make exercise-N: lay your working copy of stage N in my/stageN
	$(workshop) lay "$*"

my-stage%: ## make my-stageN: build your copy
	$(workshop) require "$*"
	$(call set_up,build)
	$(workshop) build "$*" "$(BUILD)" $(JOBS)

run-my-stage%: my-stage% ## make run-my-stageN: run it (ARGS="--narrate" passes options)
	@"$(BIN)/my_stage$*" $(ARGS)

check-%: my-stage% ## make check-N: build your copy and probe it
	$(workshop) check "$*" "$(BUILD)" $(JOBS)

hint-%: ## make hint-N: show the next of three hints
	$(workshop) hint "$*"

solution-%: ## make solution-N: show how the real stage differs from your copy
	$(workshop) solution "$*"

diff-%: ## make diff-N: show what stage N changed from the one before (or FROM=M)
	$(workshop) changes "$*" $(FROM)
