fibloop_test(async SOURCES model_test.cpp promise_test.cpp task_test.cpp LINK fibloop)
