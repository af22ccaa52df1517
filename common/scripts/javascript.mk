# The npm packages that `make lint` and the browser tests use.

.PHONY: deps-javascript

deps-all: deps-javascript
deps-javascript:
	@$(SCRIPTS)/setup.sh javascript
	@$(SCRIPTS)/javascript/install.sh
