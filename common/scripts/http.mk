# The HTTP server beside nginx, Go and Node; see docs/benchmarks.md.

.PHONY: compare-http

compare-http: ## make compare-http: run the HTTP server beside nginx, Go and Node under wrk
	$(call set_up,build compare-http)
	$(call build,compare_http)
	@"$(BIN)/compare_http" $(ARGS)
