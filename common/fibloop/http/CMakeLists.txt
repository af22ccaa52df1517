fibloop_layer(http
  SOURCES headers.cpp message.cpp server.cpp detail/head.cpp detail/parser.cpp
          detail/request_reader.cpp detail/response_writer.cpp detail/session.cpp detail/target.cpp
  HEADERS boost/beast/http/basic_parser.hpp)
fibloop_layer(http_client
  SOURCES client.cpp detail/address_cache.cpp detail/transfer.cpp detail/transfer_pool.cpp
          detail/url.cpp
  LINK fibloop_http fibloop_dns fibloop_tls
  HEADERS curl/curl.h idn2.h openssl/err.h LIBRARIES curl idn2 crypto)
