# The programs of docs/examples.

.PHONY: examples

examples: ## make examples: build every example, as build/bin/example_NAME
	$(call set_up,build)
	$(call build,examples)

example-%: ## make example-NAME: build one and run it (ARGS passes arguments)
	$(call set_up,build)
	$(call build,example_$(subst -,_,$*))
	@"$(BIN)/example_$(subst -,_,$*)" $(ARGS)
