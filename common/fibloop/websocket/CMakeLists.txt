fibloop_layer(websocket
  SOURCES websocket.cpp detail/decoder.cpp detail/frames.cpp detail/handshake.cpp detail/peer.cpp
  LINK fibloop_http
  HEADERS openssl/evp.h LIBRARIES crypto)
