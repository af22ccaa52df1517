add_executable(peer_epoll epoll.cpp)
target_link_libraries(peer_epoll PRIVATE fibloop_service)
