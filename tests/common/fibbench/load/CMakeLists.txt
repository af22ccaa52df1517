fibloop_test(load SOURCES clients_test.cpp crowd_test.cpp figures_test.cpp LINK fibbench_load
             NEEDS fibbench stage1_blocking stage5_async_socket)
