include(../fibloop/trace/LineTables.cmake)
# The library accepts and reads for the capstone, so the timeline shows the library's lines too.
target_compile_options(fibloop PRIVATE ${line_tables})

add_executable(capstone calculator.cpp main.cpp server.cpp session.cpp termination.cpp)
set_target_properties(capstone PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(capstone PRIVATE fibloop fibloop_service)

if(TARGET fibloop::websocket)
  target_sources(capstone PRIVATE web.cpp)
  target_link_libraries(capstone PRIVATE fibloop::websocket)
else()
  target_sources(capstone PRIVATE web_missing.cpp)
endif()

if(TARGET fibloop::redis)
  target_sources(capstone PRIVATE remote_server.cpp remote_worker.cpp)
  target_link_libraries(capstone PRIVATE fibloop::redis)
else()
  target_sources(capstone PRIVATE remote_missing.cpp)
endif()
