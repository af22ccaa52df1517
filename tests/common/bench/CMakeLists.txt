fibloop_test(harness SOURCES harness_test.cpp LINK bench_harness)

# benchmark_test(PROGRAM GROUPS): every row once, for a moment. A row checks each result, and a wrong
# one fails the program. The test is skipped without those groups of packages.
function(benchmark_test program groups)
  if(NOT TARGET ${program})
    fibloop_skipped_test(benchmarks.${program} "the peers")
  elseif(NOT FIBLOOP_SANITIZE) # They run the peers' code as much as ours.
    add_dependencies(tests ${program})
    add_test(NAME benchmarks.${program}
             COMMAND sh -c [[NO_INSTALL=1 "$0" $1 || exit 77; exec "$2" 0.02 1]]
                     "${PROJECT_SOURCE_DIR}/common/scripts/setup.sh" "${groups}" $<TARGET_FILE:${program}>)
    set_tests_properties(benchmarks.${program} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 COST 20)
  endif()
endfunction()

benchmark_test(fibloop_microbench micro)
benchmark_test(compare_data "data compare-data")
benchmark_test(compare_http compare-http)
