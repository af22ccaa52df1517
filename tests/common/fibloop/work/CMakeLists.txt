# All that involves a second thread, so that this program alone needs ThreadSanitizer.
fibloop_test(threads
  SOURCES files_test.cpp loop_threads_test.cpp pool_test.cpp process_test.cpp wrong_thread_test.cpp
  LINK fibloop)
