# These tests read text or run make, so sanitizers would add nothing.
if(FIBLOOP_SANITIZE)
  return()
endif()

fibloop_python_test(docs.excerpts_and_links drift.py)

add_dependencies(tests capstone examples) # Or the chapters would build them while they are timed.

# Every page that shows a session. They run make in this build folder, so one at a time.
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/workshop/[0-9]*.md")
# Chapter 13's command is a benchmark, which has tests of its own.
list(FILTER pages EXCLUDE REGEX "/13-when-not-to[.]md$")
foreach(page IN LISTS pages ITEMS "${PROJECT_SOURCE_DIR}/docs/workshop/setup.md")
  cmake_path(GET page STEM name)
  fibloop_python_test(docs.commands.${name} commands.py "${page}" "${CMAKE_BINARY_DIR}")
  set_tests_properties(docs.commands.${name} PROPERTIES RESOURCE_LOCK build_folder COST 20
                                                        SKIP_RETURN_CODE 77)
endforeach()
