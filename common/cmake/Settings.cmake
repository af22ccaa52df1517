# Compiler settings for everything that is built from this repository.
include_guard(GLOBAL)

option(FIBLOOP_WERROR "Treat compiler warnings as errors" OFF)
set(FIBLOOP_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  set(FIBLOOP_COMPILER_IS_GCC12 ON)
endif()

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
  add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
  # addr2line, which the timeline uses, names the wrong files in clang's DWARF 5.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fdebug-default-version=4>)
  if(FIBLOOP_COMPILER_IS_GCC12)
    add_compile_options(-Wno-restrict) # g++ 12 misreports "text" + std::string (GCC bug 105329).
  endif()
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-subobject-linkage) # In a unity build it takes sources for headers.
endif()

# This repository's coroutines avoid what g++ 12 miscompiles (see coro/compiler_check.hpp). A target
# with the property FIBLOOP_USER_CODE, such as a learner's copy, may not. Its author has to accept the
# risk, by setting FIBLOOP_ACCEPT_GCC12 in the environment.
if(FIBLOOP_COMPILER_IS_GCC12)
  set(is_ours "$<NOT:$<BOOL:$<TARGET_PROPERTY:FIBLOOP_USER_CODE>>>")
  set(is_accepted "$<BOOL:$ENV{FIBLOOP_ACCEPT_GCC12}>")
  add_compile_definitions("$<$<OR:${is_ours},${is_accepted}>:FIBLOOP_ACCEPT_GCC12>")
endif()

if(FIBLOOP_WERROR)
  add_compile_options(-Werror)
endif()

if(FIBLOOP_SANITIZE)
  add_compile_options(-fsanitize=${FIBLOOP_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  # The vptr check opens a pipe, so it reports a false error in a process that is out of descriptors.
  add_compile_options(-fno-sanitize=vptr)
  # The instrumentation makes g++ misreport empty optionals.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  add_link_options(-fsanitize=${FIBLOOP_SANITIZE})
endif()
