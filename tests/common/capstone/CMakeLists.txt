fibloop_test(capstone SOURCES capstone_test.cpp LINK fibloop nlohmann_json::nlohmann_json
  NEEDS capstone)
