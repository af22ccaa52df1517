fibloop_test(peers SOURCES peers_test.cpp LINK fibbench_load NEEDS peers)
