if(TARGET fibloop::redis AND TARGET fibloop::sql
   AND FIBLOOP_LIBRARY_pq AND FIBLOOP_LIBRARY_mariadb)
  file(GLOB sources CONFIGURE_DEPENDS blocking*.cpp compar*.cpp)
  add_executable(compare_data EXCLUDE_FROM_ALL ${sources})
  set_target_properties(compare_data PROPERTIES UNITY_BUILD ON)
  target_include_directories(compare_data SYSTEM PRIVATE
    "${FIBLOOP_HEADER_libpq_fe_h}" "${FIBLOOP_HEADER_mariadb_stmt_h}"
    "${FIBLOOP_HEADER_hiredis_hiredis_h}")
  target_link_libraries(compare_data PRIVATE fibloop::sql fibloop::redis fibbench_database
    fibbench_load "${FIBLOOP_LIBRARY_pq}" "${FIBLOOP_LIBRARY_mariadb}"
    "${FIBLOOP_LIBRARY_hiredis}")
endif()
