# The targets behind the table in servers.hpp.
set(server_programs
  stage1_blocking stage2_generators stage3_select_scheduler stage4_fibers stage5_async_socket
  stage6_timers stage7_promises stage8_streams stage9_workers stage10_cancellation capstone)
