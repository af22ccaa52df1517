add_library(fibbench_check STATIC
  capacity_probes.cpp catalogue.cpp check.cpp client.cpp kernel.cpp protocol_probes.cpp
  stopping_probes.cpp subject.cpp timing_probes.cpp waiting_probes.cpp worker_probes.cpp)
# It mostly waits, and every learner has to compile it.
set_target_properties(fibbench_check PROPERTIES UNITY_BUILD ON)
target_compile_options(fibbench_check PRIVATE -O0)
target_link_libraries(fibbench_check PUBLIC fibbench_driver PRIVATE fibbench_load)
target_link_libraries(fibbench PRIVATE fibbench_check)
