file(GLOB sources CONFIGURE_DEPENDS *.cpp detail/*.cpp)
fibloop_layer(redis SOURCES ${sources}
  LINK fibloop::dns fibloop::tls HEADERS hiredis/hiredis.h LIBRARIES hiredis)
