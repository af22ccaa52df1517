fibloop_test(harness SOURCES harness_test.cpp LINK bench_harness)

# Every row once, for a moment. A row checks each result, and a wrong one fails the program.
foreach(program fibloop_microbench compare_data compare_http)
  if(NOT TARGET ${program})
    fibloop_skipped_test(benchmarks.${program} "the peers")
  elseif(NOT FIBLOOP_SANITIZE) # They run the peers' code as much as ours.
    add_dependencies(tests ${program})
    add_test(NAME benchmarks.${program} COMMAND ${program} 0.02 1)
    set_tests_properties(benchmarks.${program} PROPERTIES TIMEOUT 300 COST 20)
  endif()
endforeach()
