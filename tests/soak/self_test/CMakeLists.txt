include("${PROJECT_SOURCE_DIR}/tests/support/servers.cmake")

add_executable(soak_faulty_server faulty_server.cpp)
target_link_libraries(soak_faulty_server PRIVATE fibloop_service)
fibloop_test(soak SOURCES soak_test.cpp
             NEEDS fibbench fibbench_soak soak_faulty_server ${server_programs})
target_compile_definitions(soak_test PRIVATE FIBLOOP_SANITIZE="${FIBLOOP_SANITIZE}"
  FIBLOOP_HAS_WEB=$<TARGET_EXISTS:fibloop_websocket>)
