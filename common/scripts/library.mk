### The library and its examples (docs/library.md)

.PHONY: examples remote-demo libraries install package

examples: ## make examples: build every example, as build/bin/example_NAME
	$(call set_up,build)
	$(call build,examples)

example-%: ## make example-NAME: build one and run it (ARGS passes arguments)
	$(call set_up,build)
	$(call build,example_$(subst -,_,$*))
	@"$(BIN)/example_$(subst -,_,$*)" $(ARGS)

DATABASE ?= postgres

data-example-%: ## make data-example-NAME: run an example with throwaway servers (DATABASE=mariadb)
	$(call set_up,build data)
	$(call build,with_databases example_$(subst -,_,$*))
	@"$(BIN)/with_databases" $(DATABASE) redis -- "$(BIN)/example_$(subst -,_,$*)" $(ARGS)

remote-demo: ## make remote-demo: run the capstone with a throwaway Redis and two workers
	$(call set_up,build data)
	$(call build,with_databases capstone)
	@"$(BIN)/with_databases" redis -- $(SCRIPTS)/remote_demo.sh "$(BIN)/capstone" $(ARGS)

PREFIX ?= $(HOME)/.local

libraries: ## make libraries: build the library, with every layer whose packages are present
	$(call set_up,build)
	$(call build,fibloop_libraries)

# sh leaves the ~ in PREFIX=~/folder as it is.
install: libraries ## make install: install it in ~/.local (or PREFIX=FOLDER)
	@cmake --install "$(BUILD)" --prefix "$(if $(filter ~/%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX))"

package: libraries ## make package: pack it as build/fibloop-VERSION-Linux.tar.gz
	@cd "$(BUILD)" && cpack
