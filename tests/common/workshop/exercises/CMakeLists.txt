# The copies that these tests check have sanitizers in any build.
if(FIBLOOP_SANITIZE)
  return()
endif()

fibloop_python_test(workshop.exercises exercises.py)
fibloop_python_test(workshop.make_workshop terminal.py "${CMAKE_BINARY_DIR}")
set_tests_properties(workshop.make_workshop PROPERTIES RESOURCE_LOCK build_folder COST 20)

# A wrong answer is fixtures/EXERCISE-NAME.txt. One program holds an exercise's solution and all of
# its wrong answers, since each would take seconds to compile. Its chapter's commands check its starter.
set(exercises "${PROJECT_SOURCE_DIR}/common/workshop/exercises")
file(GLOB descriptions CONFIGURE_DEPENDS RELATIVE "${exercises}" "${exercises}/*/exercise.txt")
file(GLOB all_answers CONFIGURE_DEPENDS fixtures/*.txt)
foreach(description IN LISTS descriptions)
  cmake_path(GET description PARENT_PATH exercise)
  set(answers ${all_answers})
  list(FILTER answers INCLUDE REGEX "/${exercise}-[^/]*$")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${exercise}")

  fibloop_exercise_setting(${exercise} target original)
  get_target_property(sources ${original} SOURCES)
  list(TRANSFORM sources REPLACE ".*/" "")
  list(TRANSFORM sources PREPEND "${folder}/")
  fibloop_exercise_setting(${exercise} source originals)
  separate_arguments(originals)
  list(TRANSFORM originals REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1/*.?pp")
  file(GLOB originals ${originals})
  add_custom_command(OUTPUT ${sources} DEPENDS combine.py ${answers} ${originals} VERBATIM
    COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/combine.py" ${exercise} "${folder}" ${answers}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  add_custom_target(answers_${exercise}_sources DEPENDS ${sources})
  fibloop_add_checked(answers_${exercise} ${exercise} "${sources}")
  target_compile_options(answers_${exercise} PRIVATE -w)
  add_dependencies(answers_${exercise} answers_${exercise}_sources)
  add_dependencies(tests answers_${exercise} fibbench)

  set(check answer.py ${exercise} "${CMAKE_BINARY_DIR}/bin" $<TARGET_FILE:answers_${exercise}> "${folder}")
  fibloop_python_test(workshop.solution.${exercise} ${check})
  foreach(answer IN LISTS answers)
    cmake_path(GET answer STEM name)
    fibloop_python_test(workshop.wrong_answer.${name} ${check} "${answer}")
  endforeach()
endforeach()
