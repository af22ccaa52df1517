### What an instructor hands out (docs/workshop/instructor.md)

.PHONY: slides

slides: ## make slides: build the instructor's deck, as one page that needs no network
	@$(SCRIPTS)/setup.sh slides && $(SCRIPTS)/javascript/install.sh
	@$(SCRIPTS)/javascript/node_modules/.bin/marp --no-stdin docs/workshop/slides/slides.md \
	  --config-file docs/workshop/slides/marp.config.mjs --output "$(BUILD)/slides.html"
	@echo "Open this page in a browser, and press P for the notes: $(abspath $(BUILD))/slides.html"
