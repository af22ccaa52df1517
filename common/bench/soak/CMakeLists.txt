add_library(fibbench_soak STATIC soak.cpp visits.cpp wire.cpp)
set_target_properties(fibbench_soak PROPERTIES UNITY_BUILD ON)
target_compile_options(fibbench_soak PRIVATE $<$<CONFIG:Release>:-O1>) # Every learner compiles it.
target_link_libraries(fibbench_soak PRIVATE fibbench_load)
target_link_libraries(fibbench PRIVATE fibbench_soak)
