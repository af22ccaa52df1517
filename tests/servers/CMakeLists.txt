include(../support/servers.cmake)

fibloop_test(servers
  SOURCES cancellation_test.cpp capacity_test.cpp clients_test.cpp demo_test.cpp options_test.cpp
          protocol_test.cpp shutdown_test.cpp timers_test.cpp tracing_test.cpp
  LINK nlohmann_json::nlohmann_json
  NEEDS ${server_programs})
