include(../support/servers.cmake)

fibloop_test(walls SOURCES behaviour_test.cpp source_test.cpp NEEDS ${server_programs})

# How source_test.cpp compiles the examples in fixtures/.
set(flags "${CMAKE_CURRENT_BINARY_DIR}/flags.txt")
set(includes "$<TARGET_PROPERTY:stage3_select_scheduler,INCLUDE_DIRECTORIES>;${PROJECT_SOURCE_DIR}")
file(GENERATE OUTPUT "${flags}"
     CONTENT "-std=c++20 -fsyntax-only -DFIBLOOP_ACCEPT_GCC12 \"-I$<JOIN:${includes},\" \"-I>\"\n")
target_compile_definitions(walls_test PRIVATE
  FIBLOOP_COMPILER="${CMAKE_CXX_COMPILER}" FIBLOOP_FLAGS_FILE="${flags}")

# The stages' CMakeLists.txt are all alike, and a sanitizer would learn nothing from this build.
if(NOT FIBLOOP_SANITIZE)
  set(name walls.Source.AStageBuildsAlone_stage2)
  add_test(NAME ${name} COMMAND "${CMAKE_CTEST_COMMAND}"
    --build-and-test "${PROJECT_SOURCE_DIR}/stage2_generators" "${CMAKE_CURRENT_BINARY_DIR}/alone"
    --build-generator "${CMAKE_GENERATOR}" --build-noclean
    --build-options "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
                    "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}"
                    -DCMAKE_BUILD_TYPE=None -DCMAKE_UNITY_BUILD=ON
    --test-command "${CMAKE_CURRENT_BINARY_DIR}/alone/bin/stage2_generators" --demo)
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "lift-off" TIMEOUT 300
                                          COST 100) # The slowest, so it starts first.
endif()
