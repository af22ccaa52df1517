# Three targets for each copy that the learner has: my_COPY to run, checked_COPY to check, and
# with_ours_COPY to tell whether a fault lies in one of their earlier stages. They are built only on
# request, and nothing in the copy is read here, so no state of it can break the rest of the build.

add_executable(own_generator EXCLUDE_FROM_ALL generator/solution/main.cpp)
add_executable(own_fiber EXCLUDE_FROM_ALL fiber/solution/main.cpp)
add_executable(own_client EXCLUDE_FROM_ALL client/solution/main.cpp)
target_include_directories(own_client PRIVATE ../stage7_promises ../stage6_timers)
target_link_libraries(own_client PRIVATE fibloop_service)
target_link_libraries(own_generator PRIVATE fibloop_base)
target_link_libraries(own_fiber PRIVATE fibloop_base)

# fibloop_exercise_setting(EXERCISE NAME RESULT)
function(fibloop_exercise_setting exercise name result)
  set(file "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${exercise}/exercise.txt")
  file(STRINGS "${file}" line REGEX "^${name} *=")
  string(REGEX REPLACE "^${name} *= *" "" value "${line}")
  set(${result} "${value}" PARENT_SCOPE)
endfunction()

# fibloop_add_checked(NAME EXERCISE SOURCES)
# Builds a copy's sources with the sanitizers, the tutor and the exercise's probes.
function(fibloop_add_checked name exercise sources)
  fibloop_exercise_setting(${exercise} target original)
  set(probes "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${exercise}/probes.cpp")
  list(GET sources 0 any_source)
  cmake_path(GET any_source PARENT_PATH folder)
  if(EXISTS "${probes}") # It includes the file with `main`, to reach what that defines.
    get_target_property(originals ${original} SOURCES)
    list(GET originals 0 main)
    cmake_path(GET main FILENAME main)
    list(REMOVE_ITEM sources "${folder}/${main}")
    list(APPEND sources "${probes}")
  endif()
  add_executable(${name} EXCLUDE_FROM_ALL ${sources})
  target_compile_options(${name} PRIVATE
    "-iquote${folder}" "-iquote${PROJECT_SOURCE_DIR}/common/workshop")
  target_link_libraries(${name} PRIVATE tutor)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)

  fibloop_exercise_setting(${exercise} stage stage)
  if(stage OR exercise MATCHES "^[0-9]+$")
    fibloop_use_precompiled(${name} checked_stage_headers)
    target_link_libraries(${name} PRIVATE tutor_kernel)
  elseif(original MATCHES "^example_")
    fibloop_use_precompiled(${name} checked_library_headers)
  else()
    target_link_libraries(${name} PRIVATE checked_options)
  endif()
  if(exercise STREQUAL "fiber") # AddressSanitizer cannot follow boost::context::fiber's switches.
    target_compile_options(${name} PRIVATE
      $<IF:$<CXX_COMPILER_ID:GNU>,--param=asan-stack=0,-mllvm=-asan-stack=0>)
  endif()
endfunction()

set(copies "$ENV{FIBLOOP_COPIES}")
if(NOT copies)
  set(copies my)
endif()
cmake_path(ABSOLUTE_PATH copies BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
string(REGEX REPLACE "([][*?])" "[\\1]" copies_as_pattern "${copies}")

include("${PROJECT_SOURCE_DIR}/common/fibloop/trace/LineTables.cmake")
file(GLOB descriptions RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */exercise.txt)
foreach(description IN LISTS descriptions)
  cmake_path(GET description PARENT_PATH exercise)
  string(REGEX REPLACE "^([0-9]+)$" "stage\\1" copy "${exercise}")
  # configure.sh runs CMake again when a copy gains or loses a source.
  file(GLOB sources LIST_DIRECTORIES false "${copies_as_pattern}/${copy}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/[.][^/]*$") # An editor's own files.
  foreach(source IN LISTS sources)
    if(NOT EXISTS "${source}") # A broken link.
      list(REMOVE_ITEM sources "${source}")
    endif()
  endforeach()
  if(NOT sources)
    continue()
  endif()

  set(checksum "${PROJECT_BINARY_DIR}/my_${copy}.sum") # Kept by workshop.sh.
  file(APPEND "${checksum}" "")
  set_source_files_properties(${sources} ${exercise}/probes.cpp PROPERTIES OBJECT_DEPENDS "${checksum}")

  fibloop_exercise_setting(${exercise} target original)
  get_target_property(libraries ${original} LINK_LIBRARIES)
  list(FILTER libraries EXCLUDE REGEX "_headers$")
  add_executable(my_${copy} EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(my_${copy} PRIVATE ${libraries} learner_warnings)
  fibloop_add_checked(checked_${copy} ${exercise} "${sources}")
  # workshop_earlier.sh fills this folder with the copy, and with earlier stages of ours.
  list(TRANSFORM sources REPLACE ".*/" "${PROJECT_BINARY_DIR}/with_ours/${copy}/")
  set_source_files_properties(${sources} PROPERTIES GENERATED ON)
  fibloop_add_checked(with_ours_${copy} ${exercise} "${sources}")
  set_target_properties(my_${copy} checked_${copy} with_ours_${copy} PROPERTIES FIBLOOP_USER_CODE ON)
  if(CMAKE_UNITY_BUILD) # As in `make lint`, which has no business with copies.
    set_target_properties(my_${copy} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()
