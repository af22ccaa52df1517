# Lets a stage build alone, by bringing in the parts of common/ that it uses.
if(PROJECT_IS_TOP_LEVEL)
  include("${CMAKE_CURRENT_LIST_DIR}/Settings.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/Base.cmake")
  add_subdirectory("${CMAKE_CURRENT_LIST_DIR}/../service" service)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/../fibloop/trace/LineTables.cmake")
