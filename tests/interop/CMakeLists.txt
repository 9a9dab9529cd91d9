add_executable(interop_peer peer.c)
target_link_libraries(interop_peer skua_internal)
