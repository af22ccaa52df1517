# One target, with a driver for each client library that is here. FIBLOOP_SQL_DRIVERS lists them.
find_path(FIBLOOP_HEADER_libpq_fe_h libpq-fe.h PATH_SUFFIXES postgresql)
find_path(FIBLOOP_HEADER_mariadb_stmt_h mariadb_stmt.h PATH_SUFFIXES mariadb)
if(FIBLOOP_HEADER_libpq_fe_h)
  list(APPEND drivers postgres)
  list(APPEND needs SOURCES detail/postgres.cpp detail/postgres_login.cpp detail/postgres_values.cpp
                    HEADERS libpq-fe.h LIBRARIES pq ssl)
endif()
if(FIBLOOP_HEADER_mariadb_stmt_h)
  list(APPEND drivers mariadb)
  list(APPEND needs SOURCES detail/mariadb.cpp detail/mariadb_errors.cpp detail/mariadb_login.cpp
                            detail/mariadb_values.cpp
                    HEADERS mariadb_stmt.h LIBRARIES mariadb)
endif()
if(NOT drivers)
  message(STATUS "No fibloop::sql: it needs libpq or libmariadb (run `make deps-all`)")
  return()
endif()

fibloop_layer(sql ${needs}
  SOURCES pool.cpp result.cpp session.cpp times.cpp value.cpp detail/borrow.cpp
          detail/connection.cpp
          detail/driver.cpp detail/lease.cpp detail/placeholders.cpp detail/result_builder.cpp
  HEADERS openssl/ssl.h LIBRARIES crypto)
if(TARGET fibloop_sql)
  set_target_properties(fibloop_sql PROPERTIES FIBLOOP_SQL_DRIVERS "${drivers}")
  foreach(driver IN LISTS drivers)
    string(TOUPPER ${driver} driver)
    target_compile_definitions(fibloop_sql PUBLIC FIBLOOP_HAS_${driver})
  endforeach()
endif()
