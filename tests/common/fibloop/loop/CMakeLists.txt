fibloop_test(loop SOURCES tick_test.cpp timer_test.cpp LINK fibloop)
