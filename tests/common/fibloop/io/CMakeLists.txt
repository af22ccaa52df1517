fibloop_test(io SOURCES listener_test.cpp stream_test.cpp LINK fibloop)
