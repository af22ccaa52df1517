include_guard(GLOBAL)

# fibloop_browser_test(NAME SCRIPT PROGRAM-TARGET...)
# A Node script that drives Chromium (see browser.mjs). Its argument is the folder of the programs.
function(fibloop_browser_test name script)
  add_dependencies(tests ${ARGN})
  add_test(NAME ${name} COMMAND sh -c [[command -v node >/dev/null || exit 77; exec node "$@"]] sh
           "${CMAKE_CURRENT_SOURCE_DIR}/${script}" "${CMAKE_BINARY_DIR}/bin")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 400 COST 60)
endfunction()
