# `make fuzz` links each NAME_fuzzer.cpp with libFuzzer. Every other build links it with replay.cpp,
# and has a test that feeds it the files in corpus/NAME.
add_library(fuzz_replay OBJECT replay.cpp)

function(fibloop_fuzzer name library)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE ${library})
  if(FIBLOOP_SANITIZE MATCHES fuzzer)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    target_compile_options(${name}_fuzzer PRIVATE -O0)
    target_link_libraries(${name}_fuzzer PRIVATE fuzz_replay)
    add_dependencies(tests ${name}_fuzzer)
    add_test(NAME fuzz.${name} COMMAND ${name}_fuzzer "${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name}")
  endif()
endfunction()

fibloop_fuzzer(address fibloop_base)
fibloop_fuzzer(request fibloop_service)
fibloop_fuzzer(trace "fibbench_timeline;fibloop_base")
fibloop_fuzzer(url fibloop_base)

foreach(layer http websocket)
  if(TARGET fibloop::${layer})
    fibloop_fuzzer(${layer} fibloop::${layer})
  else()
    fibloop_skipped_test(fuzz.${layer} "the libraries of fibloop::${layer}")
  endif()
endforeach()
