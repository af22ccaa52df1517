add_library(fibbench_load STATIC
  clients.cpp crowd.cpp figure.cpp histogram.cpp question.cpp text_layout.cpp units.cpp
  verdict.cpp)
set_target_properties(fibbench_load PROPERTIES UNITY_BUILD ON)
target_link_libraries(fibbench_load PUBLIC fibbench_driver)
target_link_libraries(fibbench PRIVATE fibbench_load)
