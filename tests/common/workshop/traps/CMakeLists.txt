fibloop_test(traps SOURCES traps_test.cpp
  NEEDS trap_dangling_reference trap_stack_overflow trap_sigpipe trap_short_write)
