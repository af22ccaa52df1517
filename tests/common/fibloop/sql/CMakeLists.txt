if(TARGET fibloop::sql)
  get_target_property(drivers fibloop_sql FIBLOOP_SQL_DRIVERS)
  fibloop_test(sql SOURCES main.cpp connecting_test.cpp failures_test.cpp isolation_test.cpp
                           leaks_test.cpp pgbouncer_test.cpp pool_test.cpp resets_test.cpp
                           savepoints_test.cpp sessions_test.cpp statements_test.cpp text_test.cpp
                           transactions_test.cpp values_test.cpp
               LINK fibloop::sql fibbench_database "${FIBLOOP_LIBRARY_crypto}")

  add_test(NAME sql.ReadingAnUnsupportedTypeIsACompileErrorThatSaysSo
    COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only
            "-I$<JOIN:$<TARGET_PROPERTY:sql_test,INCLUDE_DIRECTORIES>,;-I>"
            "${CMAKE_CURRENT_SOURCE_DIR}/fixtures/unsupported_type.cpp" COMMAND_EXPAND_LISTS)
  set_tests_properties(sql.ReadingAnUnsupportedTypeIsACompileErrorThatSaysSo PROPERTIES
    PASS_REGULAR_EXPRESSION "error: [^\n]*cannot be read as this type")
endif()

# A database takes seconds to set up, so to CTest the whole suite is one test for each driver.
function(fibloop_sql_suite driver package)
  if(NOT driver IN_LIST drivers)
    fibloop_skipped_test(sql.${driver} ${package})
    return()
  endif()
  add_test(NAME sql.${driver} COMMAND sql_test ${driver})
  set_tests_properties(sql.${driver} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

fibloop_sql_suite(postgres libpq-dev)
fibloop_sql_suite(mariadb libmariadb-dev)
