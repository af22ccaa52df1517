# Headers that many small programs include are compiled once, and shared.
include_guard(GLOBAL)

# fibloop_precompile(NAME HEADERS header... [OPTIONS option...] [LINK target...])
# A compiled header serves only code that is compiled in the same way, so the options and the
# libraries belong to NAME, and every program that uses it gets them from there.
function(fibloop_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;OPTIONS;LINK")
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  target_precompile_headers(${name} PRIVATE ${arg_HEADERS})
  target_compile_options(${name} PUBLIC ${arg_OPTIONS})
  target_link_libraries(${name} PUBLIC ${arg_LINK})
  # A compiled header holds absolute paths, so a launcher such as ccache must not share it.
  set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "" EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# fibloop_use_precompiled(TARGET NAME)
function(fibloop_use_precompiled target name)
  target_link_libraries(${target} PRIVATE ${name})
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${name})
  endif()
endfunction()

set(FIBLOOP_COMMON_HEADERS "${CMAKE_CURRENT_LIST_DIR}/common_headers.hpp")
