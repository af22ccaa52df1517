find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

# Starts servers and talks to them, for fibbench and for the tests.
add_library(fibbench_driver STATIC
  driver/connection.cpp driver/guard.cpp driver/process.cpp driver/usage.cpp)
target_link_libraries(fibbench_driver PUBLIC fibloop_base)

# Only the command lines are compiled here, in one piece, because CLI11 is slow to compile.
# Each subcommand's work is a library in its own folder.
add_executable(fibbench
  main.cpp load/command.cpp compare/command.cpp check/command.cpp timeline/command.cpp)
set_target_properties(fibbench PROPERTIES UNITY_BUILD ON)
target_compile_options(fibbench PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(fibbench PRIVATE fibbench_driver CLI11::CLI11)

add_subdirectory(load)
add_subdirectory(compare)
add_subdirectory(check)
add_subdirectory(timeline)
