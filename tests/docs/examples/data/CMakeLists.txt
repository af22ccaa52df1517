if(NOT TARGET example_update_user OR NOT TARGET example_service)
  fibloop_skipped_test(examples.data "libpq-dev, libhiredis-dev and the HTTP layer")
  return()
endif()

add_dependencies(tests with_databases example_one_query example_update_user example_service)
get_target_property(drivers fibloop_sql FIBLOOP_SQL_DRIVERS)
foreach(driver IN LISTS drivers)
  add_test(NAME examples.data.${driver}
    COMMAND with_databases ${driver} redis --
            python3 "${CMAKE_CURRENT_SOURCE_DIR}/examples.py" "${CMAKE_BINARY_DIR}/bin")
  set_tests_properties(examples.data.${driver} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 200)
endforeach()

if("postgres" IN_LIST drivers)
  include("${PROJECT_SOURCE_DIR}/common/scripts/javascript/BrowserTest.cmake")
  fibloop_browser_test(examples.service service_test.mjs example_service DATABASES postgres redis)
endif()
