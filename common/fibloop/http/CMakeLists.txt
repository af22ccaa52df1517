file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB client_sources CONFIGURE_DEPENDS client.cpp detail/client/*.cpp)
list(REMOVE_ITEM sources ${client_sources})

fibloop_layer(http SOURCES ${sources} HEADERS boost/beast/http/basic_parser.hpp)
fibloop_layer(http_client SOURCES ${client_sources}
  LINK fibloop_http fibloop_dns fibloop_tls
  HEADERS curl/curl.h idn2.h openssl/evp.h zlib.h LIBRARIES curl idn2 crypto z)
