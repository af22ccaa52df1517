fibloop_test(compare SOURCES compare_test.cpp report_test.cpp
             LINK fibbench_compare nlohmann_json::nlohmann_json
             NEEDS fibbench stage1_blocking stage2_generators stage5_async_socket peer_epoll
                   peer_workers)

include("${PROJECT_SOURCE_DIR}/common/scripts/javascript/BrowserTest.cmake")
fibloop_browser_test(compare.ThePageDrawsItsFiguresWithNoOtherFile page_test.mjs
                     fibbench stage1_blocking stage2_generators stage3_select_scheduler
                     stage4_fibers stage5_async_socket stage6_timers stage7_promises stage8_streams
                     stage9_workers stage10_cancellation capstone peer_epoll)
