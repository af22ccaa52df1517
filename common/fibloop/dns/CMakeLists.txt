fibloop_layer(dns SOURCES dns.cpp HEADERS ares.h LIBRARIES cares)
