fibloop_layer(websocket
  SOURCES websocket.cpp detail/frames.cpp detail/handshake.cpp detail/peer.cpp
  LINK fibloop_http
  HEADERS simdjson.h openssl/evp.h LIBRARIES simdjson crypto)
