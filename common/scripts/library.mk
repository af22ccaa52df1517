# The library as others take it; see docs/library.md.

PREFIX ?= $(HOME)/.local
.PHONY: libraries install package

libraries: ## make libraries: build the library, with every layer whose packages are present
	$(call set_up,build)
	$(call build,fibloop_libraries)

# sh leaves the ~ in PREFIX=~/folder as it is.
install: libraries ## make install: install it in ~/.local (or PREFIX=FOLDER)
	@cmake --install "$(BUILD)" --prefix "$(if $(filter ~/%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX))"

package: libraries ## make package: pack it as build/fibloop-VERSION-Linux.tar.gz
	@cd "$(BUILD)" && cpack
