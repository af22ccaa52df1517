# These tests read text, run make or compile copies, so sanitizers would add nothing.
if(FIBLOOP_SANITIZE)
  return()
endif()

function(docs_test name script)
  add_test(NAME "docs.${name}" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
           COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  set_tests_properties("docs.${name}" PROPERTIES TIMEOUT 300)
endfunction()

docs_test(excerpts_and_links drift.py)
docs_test(exercises exercises.py)

add_dependencies(tests capstone examples) # Or the chapters would build them while they are timed.

# Every page that shows a session. They run make in this build folder, so one at a time.
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/workshop/[0-9]*.md")
# Chapter 12's command is a benchmark, which has tests of its own.
list(FILTER pages EXCLUDE REGEX "/12-when-not-to[.]md$")
foreach(page IN LISTS pages ITEMS "${PROJECT_SOURCE_DIR}/docs/workshop/setup.md")
  cmake_path(GET page STEM name)
  docs_test(commands.${name} commands.py "${page}" "${CMAKE_BINARY_DIR}")
  set_tests_properties(docs.commands.${name} PROPERTIES RESOURCE_LOCK build_folder COST 20
                                                        SKIP_RETURN_CODE 77)
endforeach()

# A wrong answer, fixtures/N-NAME.txt, is a gaps file whose first line is the diagnosis it deserves.
file(GLOB answers CONFIGURE_DEPENDS fixtures/*.txt)
foreach(answer IN LISTS answers)
  cmake_path(GET answer STEM name)
  string(REGEX MATCH "^[0-9]+" number "${name}")
  fibloop_exercise_setting(${number} source original)
  file(GLOB originals "${PROJECT_SOURCE_DIR}/${original}/*.?pp")
  fibloop_copy_sources(${number} "${CMAKE_CURRENT_BINARY_DIR}/${name}" sources)
  add_custom_command(OUTPUT ${sources} DEPENDS "${answer}" ${originals} VERBATIM
    COMMAND "${PROJECT_SOURCE_DIR}/common/scripts/workshop.sh" derive ${number}
            "${CMAKE_CURRENT_BINARY_DIR}/${name}" "${answer}")
  fibloop_add_copy(wrong_${name} ${number} "${sources}")
  target_compile_options(wrong_${name} PRIVATE -g0)
  set_target_properties(wrong_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${name}")
  add_dependencies(tests wrong_${name})
  docs_test(wrong_answer.${name} answer.py
            ${number} "${CMAKE_BINARY_DIR}/bin" $<TARGET_FILE:wrong_${name}> "${answer}")
endforeach()

# An exercise's solution is its real program. Its starter is checked by its chapter's commands.
set(exercises "${PROJECT_SOURCE_DIR}/docs/workshop/exercises")
file(GLOB numbers CONFIGURE_DEPENDS RELATIVE "${exercises}" "${exercises}/[0-9]*")
foreach(number IN LISTS numbers)
  fibloop_exercise_setting(${number} target solution)
  fibloop_exercise_setting(${number} needs needs)
  separate_arguments(needs)
  add_dependencies(tests ${solution} ${needs})
  docs_test(solution.${number} answer.py ${number} "${CMAKE_BINARY_DIR}/bin" $<TARGET_FILE:${solution}>)
endforeach()
