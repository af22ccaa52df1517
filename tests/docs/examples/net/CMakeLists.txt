include("${PROJECT_SOURCE_DIR}/common/scripts/javascript/BrowserTest.cmake")

if(TARGET example_chat AND TARGET example_fan_out)
  fibloop_browser_test(examples.net net_test.mjs example_chat example_fan_out example_long_poll)
else()
  fibloop_skipped_test(examples.net
    "libssl-dev libcurl4-openssl-dev libc-ares-dev libidn2-dev")
endif()
