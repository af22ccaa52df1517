if(NOT FIBLOOP_COMPILER_IS_GCC12)
  fibloop_test(compiler SOURCES natural_forms_test.cpp LINK fibloop)
endif()

if(FIBLOOP_SANITIZE)
  return()
endif()

foreach(name IN ITEMS
    the_natural_forms_are_refused
    a_coroutine_is_refused_unless_accepted
    a_generator_is_refused_unless_accepted
    the_manuals_first_program_is_not_refused)
  add_test(NAME compiler.gcc12.${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" COMMAND_EXPAND_LISTS
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/refusal_test.sh" ${name}
                   "-I$<JOIN:$<TARGET_PROPERTY:fibloop,INCLUDE_DIRECTORIES>,;-I>")
  set_tests_properties(compiler.gcc12.${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77)
endforeach()
