# Builds every example whose libraries are present.
add_custom_target(examples)

# Examples take longer to optimise than to run.
fibloop_precompile(example_headers HEADERS ${FIBLOOP_COMMON_HEADERS} <fibloop/fibloop.hpp>
                   OPTIONS -O0 LINK fibloop::fibloop)

# fibloop_example(NAME [LINK target...])
# The program example_NAME, from NAME.cpp. It is left out unless every LINK target exists.
function(fibloop_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINK")
  foreach(target IN LISTS arg_LINK)
    if(NOT TARGET ${target})
      return()
    endif()
  endforeach()
  add_executable(example_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE ${arg_LINK} fibloop::fibloop)
  fibloop_use_precompiled(example_${name} example_headers)
  add_dependencies(examples example_${name})
endfunction()

foreach(name autosave blocked_loop broker child_process concurrent_fetches echo_server filter
             four_styles generator_driver graceful_server key_value proxy tick_order timeout timers
             workers)
  fibloop_example(${name})
endforeach()
fibloop_example(crawler LINK fibloop::http_client)

add_subdirectory(net)
add_subdirectory(data)
