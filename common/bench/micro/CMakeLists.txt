find_package(boost_fiber CONFIG QUIET)
find_library(FIBLOOP_EV_LIBRARY ev)
if(GO_PROGRAM AND boost_fiber_FOUND AND FIBLOOP_EV_LIBRARY AND FIBLOOP_UV_LIBRARY)
  fibloop_benchmark(fibloop_microbench SOURCES files.cpp main.cpp sockets.cpp tasks.cpp timers.cpp
                    LINK Boost::fiber "${FIBLOOP_EV_LIBRARY}" "${FIBLOOP_UV_LIBRARY}")
  fibloop_go_program(fibloop_microbench micro_go peer.go)
endif()
