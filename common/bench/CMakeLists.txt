find_program(GO_PROGRAM go)

# fibloop_go_program(TARGET NAME SOURCE): building the target also makes the program NAME.
function(fibloop_go_program target name source)
  set(program "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}")
  add_custom_command(OUTPUT "${program}" DEPENDS ${source} VERBATIM
    COMMAND "${GO_PROGRAM}" build -o "${program}" "${CMAKE_CURRENT_SOURCE_DIR}/${source}")
  add_custom_target(${name}_program DEPENDS "${program}")
  add_dependencies(${target} ${name}_program)
endfunction()

add_library(bench_harness STATIC EXCLUDE_FROM_ALL harness.cpp)
target_link_libraries(bench_harness PUBLIC fibbench_compare fibloop)

# fibloop_benchmark(NAME SOURCES file... [LINK library...]): an area's rows, on the harness.
function(fibloop_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
  target_link_libraries(${name} PRIVATE bench_harness ${arg_LINK})
  target_compile_definitions(${name} PRIVATE FIBLOOP_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
    BENCH_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}" BENCH_SCRATCH_DIR="${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

add_subdirectory(peers)
add_subdirectory(micro)
add_subdirectory(data)
add_subdirectory(http)
