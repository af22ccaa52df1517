### The timeline (docs/timeline.md)

WATCHED_PEERS := node python go threads
WATCHED := $(SERVERS:stage%=%) $(WATCHED_PEERS)
.PHONY: live $(WATCHED:%=timeline-%) $(WATCHED:%=live-%)

# In the recipes below, $* is a stage's number, capstone, or a peer.
watched_peer = $(filter $(WATCHED_PEERS),$*)
watched_copy = $(and $(filter-out 0,$(MY)),$(filter stage$*,$(SERVERS)))
watched_server = $(if $(watched_copy),my-)$(or $(filter stage$*,$(SERVERS)),$*)
watched_program = $(if $(watched_copy),my_stage$*,$(call program,$(watched_server)))
build_watched = @$(MAKE) $(if $(watched_peer),watchable-$*,$(watched_server))
watched_command = $(if $(watched_peer),--system-calls -- "$(BIN)/peer_$*" --port 0,\
  -- "$(BIN)/$(watched_program)") $(ARGS)

$(WATCHED:%=timeline-%): timeline-%: ## make timeline-N: record stage N as a page; MY=1 for your copy
	$(build_watched)
	$(call build,fibbench)
	@"$(BIN)/fibbench" timeline --html "$(BUILD)/timeline-$(if $(watched_copy),my-)$*.html" \
	  --record $(if $(filter stage$*,$(SERVERS)),--stage $*) $(watched_command)

$(WATCHED:%=live-%): live-%: live ## make live-N: watch it live; N may be node, python, go or threads too
	$(build_watched)
	@"$(BIN)/fibbench" live $(watched_command)

live: ## make live: build `fibbench live`, for a server of your own
	$(call set_up,build)
	$(call build,fibbench fibbench_live)

# The peers in Node and Python are scripts, which configuring puts in place.
watchable-%:
	@$(SCRIPTS)/setup.sh watch || echo "Going on without strace." >&2
	$(call set_up,build $(filter-out watch-threads,watch-$*))
	$(if $(filter go threads,$*),$(call build,$(if $(filter go,$*),peer_go_program,peer_threads)))
