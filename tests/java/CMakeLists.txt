if(NOT SKUA_CHECKS)
    foreach(part library example)
        skua_check(java.${part} LABELS java ONE_CASE BUILDS skuad TIMEOUT 900
            COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${part})
    endforeach()
    # Maven 3.8 does not lock its repository, which these two may both be filling.
    set_tests_properties(java.library java.example PROPERTIES RESOURCE_LOCK maven)
endif()
