# Real drivers between namespaces, on the rigs of the path benchmark. The cases are named in cases.py.

if(NOT SKUA_CHECKS)
    # A user's build leaves these programs out, but the checks run after a plain build of everything.
    add_custom_target(paths_tests ALL)
    add_dependencies(paths_tests path_programs)

    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cases.py)
    file(STRINGS cases.py lines REGEX "^    \"[a-z_]+\": ")
    foreach(line ${lines})
        string(REGEX MATCH "[a-z_]+" name "${line}")
        skua_check(paths.${name} LABELS interop ONE_CASE BUILDS skuad path_programs
            COMMAND env PYTHONPATH=${PROJECT_SOURCE_DIR}/bench
                python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/cases.py ${PROJECT_BINARY_DIR} ${name})
    endforeach()
endif()
