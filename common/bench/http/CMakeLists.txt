if(GO_PROGRAM AND TARGET fibloop::http_client AND TARGET fibloop::websocket)
  fibloop_benchmark(compare_http SOURCES clients.cpp load.cpp main.cpp servers.cpp
                    LINK fibloop::http_client fibloop::tls "${FIBLOOP_LIBRARY_curl}")
  add_executable(http_fibloop EXCLUDE_FROM_ALL server.cpp)
  target_link_libraries(http_fibloop PRIVATE fibloop::tls fibloop::websocket)
  add_dependencies(compare_http http_fibloop)
  fibloop_go_program(compare_http http_go server.go)
  fibloop_go_program(compare_http http_client_go client.go)
endif()
