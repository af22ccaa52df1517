# What the checked build of a copy is made with.

add_library(learner_warnings INTERFACE)
target_compile_options(learner_warnings INTERFACE -Wno-error -Werror=return-type
  $<IF:$<CXX_COMPILER_ID:GNU>,-fmax-errors=3,-ferror-limit=3>)

# An uninitialised variable gets a fixed pattern, so that reading one goes wrong every time.
add_library(checked_options INTERFACE)
target_compile_options(checked_options INTERFACE
  -O0 -gdwarf-4 -g1 -UNDEBUG -D_GLIBCXX_ASSERTIONS -ftrivial-auto-var-init=pattern
  -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all -fno-omit-frame-pointer)
# Without PIE, an address in a report is also the address in the file.
target_link_options(checked_options INTERFACE -fsanitize=address,undefined -no-pie)
target_link_libraries(checked_options INTERFACE learner_warnings fibloop_base Threads::Threads)

fibloop_precompile(checked_stage_headers LINK checked_options fibloop_service
  HEADERS ${FIBLOOP_COMMON_HEADERS} <service/stage.hpp> <fibloop/coro/fiber.hpp>)
fibloop_precompile(checked_library_headers LINK checked_options fibloop::fibloop
  HEADERS ${FIBLOOP_COMMON_HEADERS})

# add_tutor_part(NAME SOURCES file... WRAPS symbol...)
function(add_tutor_part name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;WRAPS")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
  target_compile_options(${name} PRIVATE -O0) # Every learner has to compile it.
  target_link_libraries(${name} PRIVATE fibloop_base)
  list(TRANSFORM arg_WRAPS PREPEND "LINKER:--wrap=")
  target_link_options(${name} INTERFACE ${arg_WRAPS})
endfunction()

add_tutor_part(tutor SOURCES crashes.cpp hangs.cpp locks.cpp report.cpp
  WRAPS pthread_mutex_lock pthread_mutex_unlock main __assert_fail _ZSt21__glibcxx_assert_failPKciS0_S0_)
add_tutor_part(tutor_kernel SOURCES sockets.cpp waits.cpp
  WRAPS accept4 recv send close select poll epoll_wait epoll_ctl nanosleep usleep
        _ZNSt6chrono3_V212steady_clock3nowEv _ZN7service8reply_toB5cxx11ERKNS_7RequestE
        _ZN7service14report_failureERKSt9exception)
