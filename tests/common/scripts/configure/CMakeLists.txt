if(FIBLOOP_SANITIZE)
  return() # These tests run none of this folder's programs.
endif()

foreach(name IN ITEMS
    a_folder_made_with_gcc12_moves_to_a_sound_compiler_and_keeps_its_settings
    cxx_is_obeyed_but_gcc12_builds_a_copy_only_if_accepted
    cmake_runs_only_when_something_has_changed
    a_precompiled_header_is_made_again_after_packages_have_changed
    a_compiler_that_is_not_there_is_named
    a_clone_that_asks_for_crlf_has_the_same_bytes)
  add_test(NAME configure.${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/configure_test.sh" ${name})
  set_tests_properties(configure.${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77)
endforeach()
