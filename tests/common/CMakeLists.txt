# The parts of common/ that the stages use. The other folders here have their own programs.
fibloop_test(base
  SOURCES fibloop/coro/fiber_test.cpp fibloop/util/function_test.cpp fibloop/coro/generator_test.cpp
          fibloop/os/os_test.cpp fibloop/trace/trace_test.cpp scripts/setup_test.cpp
          service/command_line_test.cpp service/parser_test.cpp
  LINK fibloop_service nlohmann_json::nlohmann_json rapidcheck)
