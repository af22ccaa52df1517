fibloop_example(chat LINK fibloop::websocket)
fibloop_example(fan_out LINK fibloop::http_client)
fibloop_example(long_poll LINK fibloop::http)
if(TARGET example_chat)
  fibloop_embed(example_chat "${CMAKE_CURRENT_SOURCE_DIR}/chat.html"
                "${CMAKE_CURRENT_SOURCE_DIR}/chat.js")
endif()
