fibloop_test(check SOURCES check_test.cpp
  NEEDS fibbench stage1_blocking stage2_generators stage3_select_scheduler stage4_fibers
        stage5_async_socket stage6_timers stage7_promises stage8_streams)
