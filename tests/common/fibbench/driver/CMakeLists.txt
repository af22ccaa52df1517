fibloop_test(driver SOURCES process_test.cpp)
