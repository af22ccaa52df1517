add_library(fibbench_timeline STATIC
  client.cpp page.cpp recorder.cpp recording.cpp scenario.cpp sources.cpp system_calls.cpp
  trace_reader.cpp)
# Every learner has to compile it: one pass over nlohmann's header, and little optimisation.
set_target_properties(fibbench_timeline PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(fibbench_timeline PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(fibbench_timeline PUBLIC fibbench_check PRIVATE nlohmann_json::nlohmann_json)
fibloop_embed(fibbench_timeline
  page/timeline.html page/timeline.css page/words.js page/model.js page/explain.js page/lessons.js
  page/lanes.js page/panels.js page/source.js page/player.js page/save.js page/live.js
  page/controls.js)
target_link_libraries(fibbench PRIVATE fibbench_timeline)

if(TARGET fibloop::http)
  add_executable(fibbench_live EXCLUDE_FROM_ALL live/audience.cpp live/main.cpp)
  set_target_properties(fibbench_live PROPERTIES UNITY_BUILD ON)
  target_compile_options(fibbench_live PRIVATE -O0)
  target_link_libraries(fibbench_live PRIVATE fibbench_timeline fibloop::http CLI11::CLI11)
endif()
