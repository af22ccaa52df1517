fibloop_test(io SOURCES datagram_test.cpp ending_test.cpp listener_test.cpp reading_test.cpp stream_test.cpp
             LINK fibloop)
