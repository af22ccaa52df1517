if(TARGET fibloop::redis AND TARGET fibloop::sql AND FIBLOOP_LIBRARY_pq AND FIBLOOP_LIBRARY_mariadb)
  fibloop_benchmark(compare_data SOURCES blocking.cpp main.cpp redis.cpp sql.cpp
    LINK fibloop::sql fibloop::redis fibbench_database "${FIBLOOP_LIBRARY_pq}" "${FIBLOOP_LIBRARY_mariadb}")
  target_include_directories(compare_data SYSTEM PRIVATE
    "${FIBLOOP_HEADER_libpq_fe_h}" "${FIBLOOP_HEADER_mariadb_stmt_h}")
endif()
