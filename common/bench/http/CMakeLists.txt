# `make compare-http`. It is not built by default.
find_program(GO_PROGRAM go)
if(NOT GO_PROGRAM OR NOT TARGET fibloop::http_client OR NOT TARGET fibloop::websocket)
  return()
endif()

add_executable(compare_http EXCLUDE_FROM_ALL
  compare_http.cpp client_rows.cpp every_core_rows.cpp load.cpp server_rows.cpp servers.cpp)
target_link_libraries(compare_http PRIVATE fibbench_compare fibloop::tls fibloop::websocket)
target_compile_definitions(compare_http PRIVATE FIBLOOP_BIN_DIR="${CMAKE_BINARY_DIR}/bin"
  FIBLOOP_HTTP_DIR="${CMAKE_CURRENT_SOURCE_DIR}" FIBLOOP_SCRATCH_DIR="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(compare_http capstone)

function(http_contender name source)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_dependencies(compare_http ${name})
endfunction()

function(http_go_contender name source)
  set(program "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}")
  add_custom_command(OUTPUT "${program}" DEPENDS ${source} VERBATIM
    COMMAND "${GO_PROGRAM}" build -o "${program}" "${CMAKE_CURRENT_SOURCE_DIR}/${source}")
  target_sources(compare_http PRIVATE "${program}")
endfunction()

http_contender(http_fibloop contender.cpp fibloop::tls fibloop::websocket)
http_go_contender(http_go contender.go)
http_contender(http_every_core_fibloop every_core.cpp fibloop fibloop::http)
http_go_contender(http_every_core_go every_core.go)
http_contender(http_client_fibloop client.cpp fibloop::http_client)
http_contender(http_client_libcurl client_libcurl.cpp fibloop_base ${FIBLOOP_LIBRARY_curl})
http_go_contender(http_client_go client.go)
