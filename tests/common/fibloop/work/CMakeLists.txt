# All that involves a second thread, so that this program alone needs ThreadSanitizer.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
if(TARGET fibloop::http)
  fibloop_test(threads SOURCES ${sources} LINK fibloop::http)
else()
  list(FILTER sources EXCLUDE REGEX "static_files|http_errors")
  fibloop_test(threads SOURCES ${sources} LINK fibloop)
  fibloop_skipped_test(threads.Static libboost-context-dev)
endif()
