fibloop_test(examples SOURCES examples_test.cpp NEEDS examples)
