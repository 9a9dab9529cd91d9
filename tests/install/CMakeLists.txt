skua_check(install LABELS install BUILDS skuad skua skua_libraries system_strategies_test
    TIMEOUT 900
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR})
