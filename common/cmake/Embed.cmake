include_guard(GLOBAL)

# fibloop_embed(TARGET FILE...)
# Puts text files into a program: `#include "page.css.inc"` gives page.css as a string literal.
function(fibloop_embed target)
  foreach(file IN LISTS ARGN)
    file(READ "${file}" text)
    cmake_path(GET file FILENAME name)
    file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/${name}.inc"
         CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  endforeach()
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
  target_compile_options(${target} PRIVATE -Wno-overlength-strings)
endfunction()
