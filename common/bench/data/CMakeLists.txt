add_library(fibbench_database STATIC EXCLUDE_FROM_ALL database.cpp)
target_compile_definitions(fibbench_database PRIVATE
  FIBLOOP_SERVE_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/serve.sh")
target_link_libraries(fibbench_database PUBLIC fibbench_driver)

add_executable(with_databases EXCLUDE_FROM_ALL with_databases.cpp)
target_link_libraries(with_databases PRIVATE fibbench_database)

foreach(target fibbench_database with_databases)
  target_compile_options(${target} PRIVATE -O1) # Quick to build; they only start programs.
endforeach()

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
