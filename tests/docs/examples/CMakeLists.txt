fibloop_test(examples SOURCES examples_test.cpp NEEDS examples)

foreach(name broker key_value)
  fibloop_python_test(examples.${name} ${name}_test.py $<TARGET_FILE:example_${name}>)
endforeach()

if(TARGET example_crawler)
  add_test(NAME examples.crawler COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/crawler_test.py"
                                         $<TARGET_FILE:example_crawler>)
  set_tests_properties(examples.crawler PROPERTIES TIMEOUT 120)
else()
  fibloop_skipped_test(examples.crawler "libcurl4-openssl-dev libc-ares-dev")
endif()
