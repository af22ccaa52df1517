# `fibbench soak`. Unlike the tests, it needs no more packages than the servers do.
find_package(CLI11 2 REQUIRED)

add_executable(fibbench_soak EXCLUDE_FROM_ALL soak.cpp visits.cpp wire.cpp)
set_target_properties(fibbench_soak PROPERTIES UNITY_BUILD ON)
target_compile_options(fibbench_soak PRIVATE $<$<CONFIG:Release>:-O1>)
target_include_directories(fibbench_soak PRIVATE ..)
target_link_libraries(fibbench_soak PRIVATE fibbench_load CLI11::CLI11)
