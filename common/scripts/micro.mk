.PHONY: microbench

microbench: ## make microbench: time timers, fibers and promises beside other libraries
	$(call set_up,build micro)
	$(call build,fibloop_microbench)
	@echo "Measuring, for about two minutes..."
	@"$(BIN)/fibloop_microbench" --benchmark_repetitions=5 --benchmark_min_time=0.05 \
	  --benchmark_enable_random_interleaving $(ARGS)
