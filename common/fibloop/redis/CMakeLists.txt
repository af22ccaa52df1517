fibloop_layer(redis
  SOURCES client.cpp command.cpp reply.cpp detail/call_off.cpp detail/connection_manager.cpp
          detail/reader.cpp detail/wire.cpp
  LINK fibloop::dns HEADERS hiredis/hiredis.h LIBRARIES hiredis)
