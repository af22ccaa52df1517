if(NOT FIBLOOP_SANITIZE) # The programs that it runs have tests of their own.
  include("${PROJECT_SOURCE_DIR}/common/scripts/javascript/BrowserTest.cmake")
  fibloop_browser_test(book book_test.mjs fibbench capstone)
  set_tests_properties(book PROPERTIES RESOURCE_LOCK build_folder) # It runs make there.
endif()
