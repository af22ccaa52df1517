# Runs the programs of docs/workshop/traps.md.

TRAPS := $(addprefix trap-,dangling-reference stack-overflow sigpipe short-write)
.PHONY: $(TRAPS)

trap_program = $(subst -,_,$@)

$(TRAPS): ## make trap-NAME: run a trap and its fix (dangling-reference, stack-overflow, sigpipe, short-write)
	$(call set_up,build)
	$(call build,$(trap_program))
	@ulimit -c 0; for option in "" " --fixed"; do \
	  printf '\n$$ %s\n' "$(BIN)/$(trap_program)$$option"; \
	  "$(BIN)/$(trap_program)" $$option; code=$$?; \
	  [ $$code -le 128 ] || echo "[killed by SIG$$(kill -l $$code)]"; \
	done
