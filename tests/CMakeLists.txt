add_subdirectory(soak)

# Every other folder below that has a CMakeLists.txt is a group of tests.
find_package(GTest CONFIG QUIET)
find_package(rapidcheck CONFIG QUIET)
if(NOT TARGET GTest::gmock_main OR NOT rapidcheck_FOUND)
  message(STATUS "No tests: they need GoogleTest, GoogleMock and rapidcheck (run `make test`)")
  return()
endif()
find_package(nlohmann_json 3 REQUIRED)
include(GoogleTest)

# Builds all that the tests need.
add_custom_target(tests)

# What every test program shares. A sanitizer holds on to freed memory, so there it has no cap.
if(FIBLOOP_SANITIZE)
  add_library(test_support INTERFACE)
  target_compile_definitions(test_support INTERFACE FIBLOOP_SANITIZED)
else()
  add_library(test_support OBJECT support/memory_cap.cpp)
  target_link_libraries(test_support PRIVATE GTest::gtest)
endif()

# Tests take longer to optimise than to run.
fibloop_precompile(test_headers HEADERS ${FIBLOOP_COMMON_HEADERS} <gmock/gmock.h> OPTIONS -O0
                   LINK GTest::gmock_main fibbench_driver)

# A test that runs make or CMake uses this folder's compiler, or make would rebuild the folder.
# The copies that the chapters' tests build are this repository's code, and safe with g++ 12.
file(CONFIGURE OUTPUT environment.cmake CONTENT [[
set(ENV{CXX} "@CMAKE_CXX_COMPILER@")
set(ENV{FIBLOOP_ACCEPT_GCC12} 1)
]] @ONLY)
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_BINARY_DIR}/environment.cmake")

# fibloop_test(NAME SOURCES file... [LINK target...] [NEEDS program-target...] [SERIAL])
# A GoogleTest program, whose tests CTest knows as NAME.Suite.Test. SERIAL tests run alone.
function(fibloop_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SERIAL" "" "SOURCES;LINK;NEEDS")
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 # What the files share is compiled once.
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/tests/bin")
  fibloop_use_precompiled(${name}_test test_headers)
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_compile_definitions(${name}_test PRIVATE
    FIBLOOP_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FIBLOOP_BIN_DIR="${CMAKE_BINARY_DIR}/bin")
  target_link_libraries(${name}_test PRIVATE test_support ${arg_LINK})
  add_dependencies(tests ${name}_test)
  if(arg_NEEDS)
    add_dependencies(${name}_test ${arg_NEEDS})
  endif()
  gtest_discover_tests(${name}_test TEST_PREFIX "${name}." NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 120 RUN_SERIAL ${arg_SERIAL})
endfunction()

# fibloop_python_test(NAME SCRIPT ARGUMENT...)
# A script that runs in the repository's top folder.
function(fibloop_python_test name script)
  add_test(NAME ${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
           COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# Stands in for tests that cannot be built, so that `make test` lists them as skipped.
function(fibloop_skipped_test name packages)
  add_test(NAME "${name} (needs ${packages})" COMMAND sh -c "exit 77")
  set_tests_properties("${name} (needs ${packages})" PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

file(GLOB_RECURSE groups CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
list(FILTER groups INCLUDE REGEX "/")
list(FILTER groups EXCLUDE REGEX "/fixtures/|^soak/CMakeLists")
foreach(group IN LISTS groups)
  cmake_path(GET group PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
