# The library's targets as others see them: through add_subdirectory, find_package and CPack.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

option(FIBLOOP_INSTALL "Add the library to `cmake --install`" ${PROJECT_IS_TOP_LEVEL})

# Builds all that `cmake --install` needs.
add_custom_target(fibloop_libraries)

# fibloop_export(TARGET NAME): offers the target as fibloop::NAME.
function(fibloop_export target name)
  add_library(fibloop::${name} ALIAS ${target})
  add_dependencies(fibloop_libraries ${target})
  # Each library is one unit: that builds several times faster, and calls between its files are inlined.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} UNITY_BUILD ON
                                             UNITY_BUILD_BATCH_SIZE 0)
  if(NOT FIBLOOP_INSTALL)
    # Another project builds only the layers that it links.
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
  endif()
  install(CODE "if(NOT EXISTS [[$<TARGET_FILE:${target}>]])
    message(FATAL_ERROR [[fibloop::${name} is not built yet. First run:
  cmake --build '${CMAKE_BINARY_DIR}' --target fibloop_libraries]])
  endif()")
  install(TARGETS ${target} EXPORT fibloop INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
endfunction()

# fibloop_layer(NAME SOURCES file... [LINK target...] [HEADERS header...] [LIBRARIES library...])
# An optional layer, fibloop::NAME. It is left out unless every target, header and library exists.
function(fibloop_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK;HEADERS;LIBRARIES")
  foreach(target IN LISTS arg_LINK)
    if(NOT TARGET ${target})
      return()
    endif()
  endforeach()
  set(includes "") # A function starts with its caller's variables, and that may be another project.
  set(libraries "")
  foreach(header IN LISTS arg_HEADERS)
    string(MAKE_C_IDENTIFIER "FIBLOOP_HEADER_${header}" found)
    find_path(${found} ${header} PATH_SUFFIXES postgresql mariadb)
    list(APPEND includes "${${found}}")
  endforeach()
  foreach(library IN LISTS arg_LIBRARIES)
    find_library(FIBLOOP_LIBRARY_${library} ${library} PATH_SUFFIXES mariadb)
    list(APPEND libraries "${FIBLOOP_LIBRARY_${library}}")
  endforeach()
  if("${includes};${libraries}" MATCHES "-NOTFOUND")
    message(STATUS "No fibloop::${name}: it needs ${arg_HEADERS} (run `make deps-all`)")
    return()
  endif()

  add_library(fibloop_${name} STATIC ${arg_SOURCES})
  target_include_directories(fibloop_${name} SYSTEM PRIVATE ${includes})
  target_link_libraries(fibloop_${name} PUBLIC fibloop ${arg_LINK} PRIVATE ${libraries})
  fibloop_export(fibloop_${name} ${name})
endfunction()

if(NOT FIBLOOP_INSTALL)
  return()
endif()

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/fibloop")
configure_package_config_file("${CMAKE_CURRENT_LIST_DIR}/fibloopConfig.cmake.in" fibloopConfig.cmake
                              INSTALL_DESTINATION "${package_folder}")
write_basic_package_version_file(fibloopConfigVersion.cmake COMPATIBILITY SameMajorVersion)
# The optional layers keep their private headers out of their public ones.
install(DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp"
        REGEX "/(http|redis|sql|tls|websocket)/detail$" EXCLUDE)
install(EXPORT fibloop NAMESPACE fibloop:: FILE fibloopTargets.cmake DESTINATION "${package_folder}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/fibloopConfig.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/fibloopConfigVersion.cmake"
        DESTINATION "${package_folder}")

if(PROJECT_IS_TOP_LEVEL)
  # Or CPack would build every server and test first.
  set(CMAKE_SKIP_INSTALL_ALL_DEPENDENCY ON CACHE INTERNAL "")
  set(CPACK_GENERATOR TGZ)
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
