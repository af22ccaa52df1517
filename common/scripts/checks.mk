### Tests and linters (docs/testing.md)

.PHONY: test test-newest test-arm64 lint soak fuzz

test: ## make test: run every test whose dependencies are present
	$(call set_up,build test)
	$(call build,tests)
	@$(SCRIPTS)/test.sh "$(BUILD)" --parallel $(JOBS) $(ARGS)

# The pattern's end keeps stage10's tests out of stage1's.
$(SERVERS:%=test-%): test-%: ## make test-stageN: run one stage's tests
	$(call set_up,build test)
	$(call build,servers_test walls_test)
	@$(SCRIPTS)/test.sh "$(BUILD)" --parallel $(JOBS) --tests-regex \
	  '^(servers|walls)\..*$*([^0-9]|$$)' $(ARGS)

test-newest: ## make test-newest: run them on the newest g++ and libraries (needs micromamba)
	@$(SCRIPTS)/newest.sh "$(BUILD)/newest"

test-arm64: ## make test-arm64: build the stages and the library for arm64, and test them under qemu
	@$(SCRIPTS)/arm64/test.sh "$(BUILD)/arm64" $(JOBS) $(ARGS)

lint: ## make lint: check the format, and run clang-tidy and the other languages' linters
	@$(SCRIPTS)/setup.sh build test lint
	@$(SCRIPTS)/lint.sh "$(BUILD)/lint" "$(ARGS)"

soak: all ## make soak: keep every server under faults (ONLY=capstone picks)
	$(call build,fibbench_soak with_databases)
	@tests/soak/soak.sh "$(BUILD)" "$(ONLY)" $(ARGS)

FUZZ_SECONDS ?= 60
fuzz_build = $(BUILD)/fuzz
fuzzers = $(or $(ONLY),$(patsubst tests/fuzz/%_fuzzer.cpp,%,$(wildcard tests/fuzz/*_fuzzer.cpp)))

# libFuzzer adds what it learns to the first folder, and only reads the second.
fuzz: ## make fuzz: run libFuzzer on each parser, for a minute
	@$(SCRIPTS)/setup.sh compiler build test fuzz
	@CXX=clang++-19 $(SCRIPTS)/configure.sh "$(fuzz_build)" build \
	  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG="-O1 -g1" \
	  -DFIBLOOP_SANITIZE=address,undefined,fuzzer-no-link
	@$(SCRIPTS)/build.sh "$(fuzz_build)" $(JOBS) $(fuzzers:%=%_fuzzer)
	@for name in $(fuzzers); do \
	  echo "Fuzzing $$name for $(FUZZ_SECONDS) s" && mkdir -p "$(fuzz_build)/corpus/$$name" && \
	  "$(fuzz_build)/bin/$${name}_fuzzer" -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
	    -print_final_stats=1 -artifact_prefix="$(fuzz_build)/$$name-" $(ARGS) \
	    "$(fuzz_build)/corpus/$$name" "tests/fuzz/corpus/$$name" || exit; \
	done
