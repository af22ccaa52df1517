fibloop_layer(http SOURCES headers.cpp message.cpp parser.cpp response_head.cpp server.cpp session.cpp
              session_input.cpp session_output.cpp
              HEADERS boost/beast/http/basic_parser.hpp)
fibloop_layer(http_client SOURCES client.cpp transfer.cpp transfer_pool.cpp
              LINK fibloop_http fibloop_dns HEADERS curl/curl.h LIBRARIES curl)
