if(NOT TARGET fibloop::websocket)
  fibloop_skipped_test(capstone.web "libssl-dev")
  return()
endif()

add_dependencies(tests capstone)
add_test(NAME capstone.web
         COMMAND sh -c [[command -v curl && /usr/bin/python3 -c 'import websockets' || exit 77
                         exec /usr/bin/python3 -B "$@"]]
                 sh "${CMAKE_CURRENT_SOURCE_DIR}/web_test.py" $<TARGET_FILE:capstone>)
set_tests_properties(capstone.web PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120)
