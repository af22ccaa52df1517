### Benchmarks (docs/benchmarks.md)

.PHONY: compare-peers compare-http compare-data microbench

$(SERVERS:%=bench-%): bench-%: % ## make bench-stageN: run the scenarios on one stage
	$(call build,fibbench)
	@"$(BIN)/fibbench" compare --only $* $(ARGS)

compare-peers: all ## make compare-peers: run the capstone beside libuv, Asio, Go, Node and others
	@$(SCRIPTS)/setup.sh peers || echo "Going on without libuv." >&2
	$(call set_up,build)
	$(call build,peers)
	@"$(BIN)/fibbench" compare --peers --tables --json "$(BUILD)/peers.json" --html "$(BUILD)/peers.html" $(ARGS)

compare-http: ## make compare-http: run HTTP, WebSocket and TLS beside nginx, Go and Node (UWEBSOCKETS=FOLDER adds that)
	$(call set_up,build compare-http)
	$(call build,compare_http)
	$(if $(UWEBSOCKETS),@common/bench/http/uwebsockets.sh "$(UWEBSOCKETS)" "$(BUILD)")
	@"$(BIN)/compare_http" $(if $(UWEBSOCKETS),--uwebsockets) $(ARGS)

compare-data: ## make compare-data: run the SQL and Redis clients beside the vendors' own
	$(call set_up,build data compare-data)
	$(call build,compare_data)
	@"$(BIN)/compare_data" $(ARGS)

microbench: ## make microbench: time timers, fibers, promises, sockets and files beside other libraries
	$(call set_up,build micro)
	$(call build,fibloop_microbench)
	@"$(BIN)/fibloop_microbench" $(ARGS)
