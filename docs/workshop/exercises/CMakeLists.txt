# A target my_stageN for each copy that the learner has. It is built only on request, and nothing
# in the copy is read here, so no state of it can break the rest of the build.

# fibloop_exercise_setting(N NAME RESULT)
function(fibloop_exercise_setting number name result)
  set(file "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${number}/exercise.txt")
  file(STRINGS "${file}" line REGEX "^${name} *=")
  string(REGEX REPLACE "^${name} *= *" "" value "${line}")
  set(${result} "${value}" PARENT_SCOPE)
endfunction()

# fibloop_copy_sources(N FOLDER RESULT)
# The sources of exercise N's real program, as they are named in a copy in FOLDER.
function(fibloop_copy_sources number folder result)
  fibloop_exercise_setting(${number} target original)
  get_target_property(sources ${original} SOURCES)
  list(TRANSFORM sources REPLACE ".*/" "")
  list(TRANSFORM sources PREPEND "${folder}/")
  set(${result} "${sources}" PARENT_SCOPE)
endfunction()

# fibloop_add_copy(NAME N SOURCES)
# Builds a copy like exercise N's real program, but quickly and for a debugger.
function(fibloop_add_copy name number sources)
  fibloop_exercise_setting(${number} target original)
  add_executable(${name} EXCLUDE_FROM_ALL ${sources})
  get_target_property(libraries ${original} LINK_LIBRARIES)
  target_link_libraries(${name} PRIVATE ${libraries})
  target_compile_options(${name} PRIVATE -O0 -g -Wno-error -Werror=return-type)
  target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS)
  if(CMAKE_UNITY_BUILD) # As in `make lint`, which has no business with copies.
    set_target_properties(${name} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

set(copies "$ENV{FIBLOOP_COPIES}")
if(NOT copies)
  set(copies my)
endif()
cmake_path(ABSOLUTE_PATH copies BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")

file(GLOB exercises RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" [0-9]*)
foreach(number IN LISTS exercises)
  fibloop_exercise_setting(${number} target original)
  if(NOT TARGET ${original})
    continue() # Its optional packages are missing.
  endif()
  fibloop_copy_sources(${number} "${copies}/stage${number}" sources)
  set(complete ON)
  foreach(source IN LISTS sources)
    if(NOT EXISTS "${source}" OR IS_DIRECTORY "${source}")
      set(complete OFF)
    endif()
  endforeach()
  if(complete)
    set(checksum "${PROJECT_BINARY_DIR}/my_stage${number}.sum") # Kept by workshop.sh.
    file(APPEND "${checksum}" "")
    set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS "${checksum}")
    fibloop_add_copy(my_stage${number} ${number} "${sources}")
  endif()
endforeach()
