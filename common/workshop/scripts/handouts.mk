### What an instructor hands out (docs/workshop/instructor.md)

.PHONY: book book-timelines slides

book: ## make book: build the workshop and the manual, as a site that needs no network
	@$(SCRIPTS)/setup.sh book && $(SCRIPTS)/javascript/install.sh
	@$(MAKE) all book-timelines
	@common/workshop/book/build.sh "$(BUILD)" "$(BUILD)/book"
	@echo "Open this page in a browser, or hand out its folder: $(abspath $(BUILD))/book/index.html"

book-timelines:
	@$(MAKE) $(patsubst stage%,timeline-%,$(filter stage%,$(SERVERS))) MY= ARGS=

slides: ## make slides: build the instructor's deck, as one page that needs no network
	@$(SCRIPTS)/setup.sh slides && $(SCRIPTS)/javascript/install.sh
	@$(SCRIPTS)/javascript/node_modules/.bin/marp --no-stdin docs/workshop/slides/slides.md \
	  --config-file docs/workshop/slides/marp.config.mjs --output "$(BUILD)/slides.html"
	@echo "Open this page in a browser, and press P for the notes: $(abspath $(BUILD))/slides.html"
