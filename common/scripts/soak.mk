.PHONY: soak

soak: all ## make soak: keep every server under faults (ONLY=capstone picks; ARGS="--rounds 4" is short)
	$(call build,with_databases)
	@$(SCRIPTS)/soak.sh "$(BUILD)" "$(ONLY)" $(ARGS)
