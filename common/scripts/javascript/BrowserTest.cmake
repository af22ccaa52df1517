include_guard(GLOBAL)

# fibloop_browser_test(NAME SCRIPT PROGRAM-TARGET... [DATABASES kind...])
# A Node script that drives Chromium (see browser.mjs). Its argument is the folder of the programs.
function(fibloop_browser_test name script)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" DATABASES)
  add_dependencies(tests ${arg_UNPARSED_ARGUMENTS})
  if(arg_DATABASES)
    set(launcher with_databases ${arg_DATABASES} --)
  endif()
  add_test(NAME ${name}
           COMMAND ${launcher} sh -c [[command -v node >/dev/null || exit 77; exec node "$@"]] sh
           "${CMAKE_CURRENT_SOURCE_DIR}/${script}" "${CMAKE_BINARY_DIR}/bin")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 400 COST 60 PROCESSORS 2)
endfunction()
