# What only shows in a whole process: its exit code, its last output, its surroundings.
add_executable(first_drafts first_drafts.cpp)
target_link_libraries(first_drafts PRIVATE fibloop)
fibloop_use_precompiled(first_drafts example_headers)
fibloop_test(programs SOURCES programs_test.cpp NEEDS first_drafts)
