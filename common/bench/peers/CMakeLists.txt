# Other ways to write the service. `peers` builds each one whose toolchain is here; only the floor,
# which every comparison needs, is built with fibbench.
add_custom_target(peers)

function(add_peer name)
  add_executable(peer_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(peer_${name} PRIVATE fibloop_service ${ARGN})
  add_dependencies(peers peer_${name})
endfunction()

# A launcher gives a script the same place and the same kind of name as a compiled peer.
function(add_script_peer name interpreter script)
  if(interpreter)
    file(GENERATE OUTPUT "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/peer_${name}"
         CONTENT "#!/bin/sh\nexec '${interpreter}' '${CMAKE_CURRENT_SOURCE_DIR}/${script}' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                          WORLD_READ WORLD_EXECUTE)
  endif()
endfunction()

find_package(Threads REQUIRED)
find_package(Boost CONFIG REQUIRED)
find_program(NODE_PROGRAM node)
find_program(PYTHON_PROGRAM python3)

add_peer(epoll)
add_dependencies(fibbench peer_epoll)
add_peer(coroutine fibloop)
add_peer(fiber fibloop)
add_peer(threads Threads::Threads)
add_peer(workers)
# Older versions of Asio look for clang's coroutines in a header that libstdc++ does not have.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR Boost_VERSION VERSION_GREATER_EQUAL 1.81)
  add_peer(asio Threads::Threads)
endif()
if(FIBLOOP_UV_LIBRARY)
  add_peer(libuv "${FIBLOOP_UV_LIBRARY}")
endif()
if(GO_PROGRAM)
  fibloop_go_program(peers peer_go goroutines.go)
endif()
add_script_peer(node "${NODE_PROGRAM}" node.mjs)
add_script_peer(python "${PYTHON_PROGRAM}" python_asyncio.py)
