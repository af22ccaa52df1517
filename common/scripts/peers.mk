# The comparison with other libraries and languages; see docs/benchmarks.md.

.PHONY: compare-peers

compare-peers: all ## make compare-peers: run the capstone beside libuv, Asio, Go, Node and others
	@$(SCRIPTS)/setup.sh peers || echo "Going on without libuv." >&2
	$(call set_up,build)
	$(call build,peers)
	@"$(BIN)/fibbench" compare --peers --json "$(BUILD)/peers.json" --html "$(BUILD)/peers.html" $(ARGS)
