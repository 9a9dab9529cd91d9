# Real drivers, sockets and clients. Each program has namespaces of its own (support/sandbox.h).

file(GLOB sources CONFIGURE_DEPENDS *_test.c)
add_custom_target(system_tests)
foreach(source ${sources})
    get_filename_component(stem ${source} NAME_WE)
    set(name system_${stem})
    add_executable(${name} ${source})
    target_link_libraries(${name} skua_testing)
    add_dependencies(${name} skuad)
    add_dependencies(system_tests ${name})
    if(stem STREQUAL "idle_storage_test")
        # Under ThreadSanitizer, its thousands of streams would outlast the clients' time-outs.
        skua_check(${name} LABELS system)
    elseif(NOT stem STREQUAL "upgrade_test")
        skua_check(${name} LABELS system threads)
    endif()
endforeach()

add_dependencies(system_strategies_test example_strategies)

target_compile_definitions(system_upgrade_test PRIVATE
                           FIRST_RELEASE="${SKUA_RELEASE_DIR}/d81b3ea/skuad"
                           SECOND_RELEASE="${SKUA_RELEASE_DIR}/0031414/skuad"
                           THIRD_RELEASE="${SKUA_RELEASE_DIR}/9f94457/skuad")
if(NOT SKUA_CHECKS OR "system" IN_LIST SKUA_CHECKS)
    skua_fixture(release ${PROJECT_SOURCE_DIR}/scripts/build-release ${SKUA_RELEASE_DIR}
                 d81b3ea 0031414 9f94457)
    skua_check(system_upgrade_test LABELS system AFTER release)
endif()

add_executable(soak soak.c)
target_link_libraries(soak skua_testing)
add_dependencies(soak skuad)
