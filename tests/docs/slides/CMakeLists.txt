if(NOT FIBLOOP_SANITIZE) # It runs no C++.
  include("${PROJECT_SOURCE_DIR}/common/scripts/javascript/BrowserTest.cmake")
  fibloop_browser_test(slides slides_test.mjs fibbench)
endif()
