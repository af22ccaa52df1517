fibloop_layer(websocket SOURCES frames.cpp handshake.cpp peer.cpp websocket.cpp LINK fibloop_http
              HEADERS wslay/wslay.h openssl/evp.h LIBRARIES wslay crypto)
