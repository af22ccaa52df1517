fibloop_test(examples SOURCES examples_test.cpp NEEDS examples)

add_test(NAME examples.key_value COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/key_value_test.py"
                                         $<TARGET_FILE:example_key_value>)
set_tests_properties(examples.key_value PROPERTIES TIMEOUT 120)

if(TARGET example_crawler)
  add_test(NAME examples.crawler COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/crawler_test.py"
                                         $<TARGET_FILE:example_crawler>)
  set_tests_properties(examples.crawler PROPERTIES TIMEOUT 120)
else()
  fibloop_skipped_test(examples.crawler "libcurl4-openssl-dev libc-ares-dev")
endif()
