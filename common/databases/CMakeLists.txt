# Throwaway database servers, for examples, tests and benchmarks.
add_library(fibbench_database STATIC EXCLUDE_FROM_ALL database.cpp)
target_compile_definitions(fibbench_database PRIVATE
  FIBLOOP_SERVE_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/serve.sh")
target_link_libraries(fibbench_database PUBLIC fibbench_driver)

add_executable(with_databases EXCLUDE_FROM_ALL with_databases.cpp)
target_link_libraries(with_databases PRIVATE fibbench_database)

foreach(target fibbench_database with_databases)
  target_compile_options(${target} PRIVATE -O1) # Quick to build; they only start programs.
endforeach()
