add_executable(interop_peer peer.c tour.c)
target_link_libraries(interop_peer skua_internal)

if(NOT SKUA_CHECKS)
    set(run ${CMAKE_CURRENT_SOURCE_DIR}/run)
    skua_fixture(interop ${run} --compile ${PROJECT_BINARY_DIR})
    file(GLOB suites CONFIGURE_DEPENDS java/*Test.java)
    foreach(suite ${suites})
        get_filename_component(name ${suite} NAME_WE)
        skua_check(interop.${name} LABELS interop AFTER interop BUILDS skuad skua interop_peer
            TIMEOUT 600 COMMAND ${run} ${PROJECT_BINARY_DIR} ${name})
    endforeach()
endif()
