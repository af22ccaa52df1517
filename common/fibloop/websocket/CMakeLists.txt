fibloop_layer(websocket
  SOURCES websocket.cpp detail/decoder.cpp detail/frames.cpp detail/handshake.cpp detail/inbox.cpp
          detail/peer.cpp detail/utf8.cpp
  LINK fibloop_http
  HEADERS simdjson.h openssl/evp.h LIBRARIES simdjson crypto)
