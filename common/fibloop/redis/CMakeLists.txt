fibloop_layer(redis SOURCES channel.cpp client.cpp command.cpp pop.cpp reader.cpp reply.cpp wire.cpp
              LINK fibloop::dns HEADERS hiredis/hiredis.h LIBRARIES hiredis)
