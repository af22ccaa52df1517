# Records a small scenario against a server, as a page to step through.

TIMELINES := $(addprefix timeline-,1 2 3 4 5 capstone)
.PHONY: $(TIMELINES)

timeline_is_mine = $(and $(filter-out 0,$(MY)),$(filter-out capstone,$*))
timeline_name = $(if $(filter capstone,$*),capstone,stage$*)
timeline_server = $(if $(timeline_is_mine),my_stage$*,$(call program,$(timeline_name)))
timeline_page = $(BUILD)/timeline-$(if $(timeline_is_mine),my-)$*.html

$(TIMELINES): timeline-%: ## make timeline-N: record stage N (or capstone) as a page; MY=1 for your copy
	@$(MAKE) $(if $(timeline_is_mine),my-)$(timeline_name)
	$(call build,fibbench)
	@"$(BIN)/fibbench" timeline --html "$(timeline_page)" --record -- "$(BIN)/$(timeline_server)" $(ARGS)
