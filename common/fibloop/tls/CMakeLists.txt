fibloop_layer(tls SOURCES tls.cpp HEADERS openssl/ssl.h LIBRARIES ssl crypto)
