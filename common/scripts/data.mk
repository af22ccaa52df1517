# SQL and Redis, against throwaway servers on loopback.

DATABASE ?= postgres
.PHONY: compare-data remote-demo

compare-data: ## make compare-data: run the SQL and Redis clients beside the vendors' own
	$(call set_up,build data)
	$(call build,compare_data)
	@"$(BIN)/compare_data" $(ARGS)

data-example-%: ## make data-example-NAME: run an example with throwaway servers (DATABASE=mariadb)
	$(call set_up,build data)
	$(call build,with_databases example_$(subst -,_,$*))
	@"$(BIN)/with_databases" $(DATABASE) redis -- "$(BIN)/example_$(subst -,_,$*)" $(ARGS)

remote-demo: ## make remote-demo: run the capstone with a throwaway Redis and two workers
	$(call set_up,build data)
	$(call build,with_databases capstone)
	@"$(BIN)/with_databases" redis -- $(SCRIPTS)/remote_demo.sh "$(BIN)/capstone" $(ARGS)
