include(../cmake/Base.cmake)
include(../cmake/Install.cmake)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS async/*.cpp io/*.cpp loop/*.cpp testing/*.cpp work/*.cpp)
list(FILTER sources EXCLUDE REGEX "/libuv_backend.cpp$")
add_library(fibloop STATIC ${sources})
target_link_libraries(fibloop PUBLIC fibloop_base Threads::Threads)
fibloop_export(fibloop_base base)
fibloop_export(fibloop fibloop)

find_library(FIBLOOP_UV_LIBRARY uv)
find_path(FIBLOOP_UV_INCLUDE uv.h)
if(FIBLOOP_UV_LIBRARY AND FIBLOOP_UV_INCLUDE)
  target_sources(fibloop PRIVATE loop/libuv_backend.cpp)
  target_compile_definitions(fibloop PRIVATE FIBLOOP_HAS_LIBUV)
  target_include_directories(fibloop SYSTEM PRIVATE "${FIBLOOP_UV_INCLUDE}")
  target_link_libraries(fibloop PRIVATE "${FIBLOOP_UV_LIBRARY}")
endif()

# The optional layers, each after those that it uses.
foreach(layer dns tls http websocket sql redis)
  add_subdirectory(${layer})
endforeach()
