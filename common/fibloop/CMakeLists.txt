include(../cmake/Base.cmake)
include(../cmake/Install.cmake)
find_package(Threads REQUIRED)

add_library(fibloop STATIC
  loop/activity.cpp loop/backend.cpp loop/ending.cpp loop/epoll_backend.cpp loop/loop.cpp
  loop/mailbox.cpp loop/select_backend.cpp loop/thread_check.cpp loop/tick.cpp
  loop/detail/narration.cpp loop/detail/poller.cpp loop/detail/signals.cpp
  loop/detail/stall_detector.cpp
  async/errors.cpp async/events.cpp async/run.cpp async/semaphore.cpp async/task_dump.cpp
  async/task_group.cpp
  async/detail/fiber_task.cpp async/detail/gather.cpp async/detail/state.cpp async/detail/task.cpp
  io/async_socket.cpp io/basic_stream.cpp io/connect.cpp io/listener.cpp io/stream.cpp
  io/transport.cpp io/detail/owned_stream.cpp
  work/child_process.cpp work/files.cpp work/process_pool.cpp work/thread_pool.cpp
  work/detail/blocking_files.cpp)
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
