# `make compare-http`. It is not built by default.
find_program(GO_PROGRAM go)
if(NOT GO_PROGRAM)
  return()
endif()

set(go_server "${CMAKE_CURRENT_BINARY_DIR}/http_go")
add_custom_command(OUTPUT "${go_server}" DEPENDS server.go VERBATIM
  COMMAND "${GO_PROGRAM}" build -o "${go_server}" "${CMAKE_CURRENT_SOURCE_DIR}/server.go")

add_executable(compare_http EXCLUDE_FROM_ALL compare_http.cpp "${go_server}")
target_link_libraries(compare_http PRIVATE fibbench_compare)
target_compile_options(compare_http PRIVATE -O0) # It only starts programs and waits.
target_compile_definitions(compare_http PRIVATE FIBLOOP_BIN_DIR="${CMAKE_BINARY_DIR}/bin"
  FIBLOOP_HTTP_DIR="${CMAKE_CURRENT_SOURCE_DIR}" FIBLOOP_SCRATCH_DIR="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(compare_http capstone)
