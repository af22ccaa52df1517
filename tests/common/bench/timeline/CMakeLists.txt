set(stages
  stage1_blocking stage2_generators stage3_select_scheduler stage4_fibers stage5_async_socket)

add_executable(timeline_faulty_server faulty_server.cpp)
target_link_libraries(timeline_faulty_server PRIVATE fibloop_service)
fibloop_test(timeline SOURCES timeline_test.cpp NEEDS fibbench timeline_faulty_server)

include("${PROJECT_SOURCE_DIR}/common/scripts/javascript/BrowserTest.cmake")
fibloop_browser_test(timeline.page page_test.mjs fibbench capstone ${stages})
