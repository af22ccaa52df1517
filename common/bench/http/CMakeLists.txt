# `make compare-http`. It is not built by default.
find_program(GO_PROGRAM go)
if(NOT GO_PROGRAM OR NOT TARGET fibloop::http_client OR NOT TARGET fibloop::websocket)
  return()
endif()

set(go_program "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/http_go")
add_custom_command(OUTPUT "${go_program}" DEPENDS contender.go VERBATIM
  COMMAND "${GO_PROGRAM}" build -o "${go_program}" "${CMAKE_CURRENT_SOURCE_DIR}/contender.go")

add_executable(http_fibloop EXCLUDE_FROM_ALL contender.cpp)
target_link_libraries(http_fibloop PRIVATE fibloop::http_client fibloop::websocket)

add_executable(compare_http EXCLUDE_FROM_ALL compare_http.cpp load.cpp "${go_program}")
target_link_libraries(compare_http PRIVATE fibbench_compare fibloop::tls fibloop::websocket)
target_compile_definitions(compare_http PRIVATE FIBLOOP_BIN_DIR="${CMAKE_BINARY_DIR}/bin"
  FIBLOOP_HTTP_DIR="${CMAKE_CURRENT_SOURCE_DIR}" FIBLOOP_SCRATCH_DIR="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(compare_http capstone http_fibloop)
