# The library's base (os, coro and trace): the only part of it that the stages use.
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
find_package(fmt 9 REQUIRED)

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH common)
add_library(fibloop_base STATIC
  "${common}/fibloop/coro/context.cpp"
  "${common}/fibloop/coro/overflow.cpp"
  "${common}/fibloop/coro/stack.cpp"
  "${common}/fibloop/os/acceptor.cpp"
  "${common}/fibloop/os/address.cpp"
  "${common}/fibloop/os/cores.cpp"
  "${common}/fibloop/os/descriptor.cpp"
  "${common}/fibloop/os/error.cpp"
  "${common}/fibloop/os/kernel_queues.cpp"
  "${common}/fibloop/os/process.cpp"
  "${common}/fibloop/os/socket.cpp"
  "${common}/fibloop/os/socket_file.cpp"
  "${common}/fibloop/trace/fold.cpp"
  "${common}/fibloop/trace/trace.cpp"
  "${common}/fibloop/trace/trace_file.cpp")
target_include_directories(fibloop_base PUBLIC "$<BUILD_INTERFACE:${common}>"
                                               "$<INSTALL_INTERFACE:include>")
target_compile_features(fibloop_base PUBLIC cxx_std_20)
# Without it, a large stack frame could step right over a fiber's guard page.
target_compile_options(fibloop_base PUBLIC -fstack-clash-protection)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # There g++ counts on a guard of 64 KiB, unless it is told of one of 2^12 bytes.
  target_compile_options(fibloop_base PUBLIC
    $<$<CXX_COMPILER_ID:GNU>:--param=stack-clash-protection-guard-size=12>)
endif()
target_link_libraries(fibloop_base PUBLIC Boost::context fmt::fmt)
