# All that involves a second thread, so that this program alone needs ThreadSanitizer.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
fibloop_test(threads SOURCES ${sources} LINK fibloop)
