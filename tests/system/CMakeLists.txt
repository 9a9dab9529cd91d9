# Real drivers, sockets and clients. Each program has namespaces of its own (support/sandbox.h).

skua_executables(system_tests *_test.c skua_testing)
foreach(name ${system_tests})
    add_dependencies(${name} skuad)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS "system;threads" SKIP_RETURN_CODE 77)
endforeach()
