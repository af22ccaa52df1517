# An outside program could not link a sanitized library without the same flags.
if(FIBLOOP_SANITIZE)
  return()
endif()

add_dependencies(tests fibloop_libraries)
foreach(name IN ITEMS
    an_installed_copy_is_found_after_it_has_moved
    every_installed_layer_links_and_a_missing_one_is_named
    the_headers_in_the_manual_give_no_warning
    the_package_holds_what_is_installed
    installing_too_early_names_the_target_to_build
    fetch_content_builds_the_library_alone
    add_subdirectory_builds_the_library_alone)
  add_test(NAME packaging.${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/packaging_test.sh" ${name} "${CMAKE_BINARY_DIR}")
  set_tests_properties(packaging.${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()
