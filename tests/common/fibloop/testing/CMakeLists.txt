fibloop_test(explore SOURCES explore_test.cpp library_test.cpp LINK fibloop)
