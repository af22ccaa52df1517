add_library(fibbench_timeline STATIC page.cpp scenario.cpp trace_reader.cpp)
set_target_properties(fibbench_timeline PROPERTIES UNITY_BUILD ON) # One pass over nlohmann's header.
target_link_libraries(fibbench_timeline PRIVATE fibbench_driver nlohmann_json::nlohmann_json)
fibloop_embed(fibbench_timeline
  page/timeline.html page/timeline.css page/model.js page/lanes.js page/panels.js page/controls.js)
target_link_libraries(fibbench PRIVATE fibbench_timeline)
