add_executable(timeline_faulty_server faulty_server.cpp)
target_link_libraries(timeline_faulty_server PRIVATE fibloop_service)
fibloop_test(timeline SOURCES recording_test.cpp scenario_test.cpp timeline_test.cpp
             LINK fibbench_timeline nlohmann_json::nlohmann_json
             NEEDS fibbench timeline_faulty_server stage3_select_scheduler stage5_async_socket
                   stage6_timers stage7_promises stage8_streams stage9_workers stage10_cancellation)

include("${PROJECT_SOURCE_DIR}/common/scripts/javascript/BrowserTest.cmake")
fibloop_browser_test(timeline.live live_test.mjs fibbench fibbench_live timeline_faulty_server
  stage1_blocking stage2_generators stage3_select_scheduler stage5_async_socket)
fibloop_browser_test(timeline.page page_test.mjs fibbench capstone stage1_blocking
  stage2_generators stage3_select_scheduler stage4_fibers stage5_async_socket stage6_timers
  stage7_promises stage8_streams stage9_workers stage10_cancellation)
