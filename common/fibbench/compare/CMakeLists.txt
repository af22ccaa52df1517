# Nothing here is on a measured path, and `make compare` waits for it: one piece, unoptimised.
add_library(fibbench_compare STATIC
  chart.cpp compare.cpp contenders.cpp findings.cpp glance.cpp html.cpp interference.cpp json.cpp
  machine.cpp report.cpp sampler.cpp scenarios.cpp targets.cpp text.cpp trials.cpp)
set_target_properties(fibbench_compare PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(fibbench_compare PRIVATE -O0)
target_link_libraries(fibbench_compare PUBLIC fibbench_load
                                       PRIVATE fibloop_service nlohmann_json::nlohmann_json)
fibloop_embed(fibbench_compare chart.css colours.css compare.css)
target_link_libraries(fibbench PRIVATE fibbench_compare)
