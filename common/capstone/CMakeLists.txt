add_executable(capstone calculator.cpp main.cpp server.cpp session.cpp)
set_target_properties(capstone PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(capstone PRIVATE fibloop fibloop_service)
