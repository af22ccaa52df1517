.PHONY: doctor

doctor: ## make doctor: try this machine, and say how to fix what the workshop lacks
	@$(SCRIPTS)/doctor.sh $(ARGS)
