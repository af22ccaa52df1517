# What only shows in a whole process: its exit code, its last output, its surroundings.
add_executable(first_drafts first_drafts.cpp)
target_link_libraries(first_drafts PRIVATE fibloop)
fibloop_use_precompiled(first_drafts example_headers)
fibloop_test(programs SOURCES programs_test.cpp NEEDS first_drafts)

add_test(NAME programs.DroppingAPromiseDrawsOneWarningAndDetachingItNone
  COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only
          "-I$<JOIN:$<TARGET_PROPERTY:first_drafts,INCLUDE_DIRECTORIES>,;-I>"
          "${CMAKE_CURRENT_SOURCE_DIR}/fixtures/dropped_promise.cpp" COMMAND_EXPAND_LISTS)
set_tests_properties(programs.DroppingAPromiseDrawsOneWarningAndDetachingItNone PROPERTIES
  PASS_REGULAR_EXPRESSION "dropped_promise.cpp:9:[0-9]+: warning: .*call detach"
  FAIL_REGULAR_EXPRESSION "dropped_promise.cpp:1[0-9]:[0-9]+: warning;error:")
