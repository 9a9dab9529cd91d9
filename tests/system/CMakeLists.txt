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
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS "system;threads" SKIP_RETURN_CODE 77)
endforeach()

add_executable(soak soak.c)
target_link_libraries(soak skua_testing)
add_dependencies(soak skuad)
