fibloop_test(async
  SOURCES lifetime_test.cpp model_test.cpp operation_test.cpp
          primitives_test.cpp promise_test.cpp task_test.cpp
  LINK fibloop)
