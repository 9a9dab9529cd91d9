if(NOT SKUA_CHECKS)
    enable_language(CXX)
    add_executable(cpp_exceptions exceptions.cpp)
    target_link_libraries(cpp_exceptions skua::shared)
    skua_check(cpp_exceptions LABELS examples ONE_CASE BUILDS skuad cpp_exceptions TIMEOUT 60
        COMMAND ${scripts}/with-driver $<TARGET_FILE:skuad> $<TARGET_FILE:cpp_exceptions>)
endif()
