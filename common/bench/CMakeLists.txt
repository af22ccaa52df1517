add_subdirectory(peers)
add_subdirectory(micro)
add_subdirectory(data)
add_subdirectory(http)
