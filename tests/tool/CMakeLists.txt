# The skua tool, run as a user runs it, against real drivers (support/system.h).

add_library(tool_testing STATIC run.c why.c ${PROJECT_SOURCE_DIR}/apps/common/histogram.c)
target_include_directories(tool_testing PUBLIC ${PROJECT_SOURCE_DIR}/apps ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(tool_testing PUBLIC skua_testing PkgConfig::tool_libraries)

skua_executables(tool_tests *_test.c tool_testing)
foreach(name ${tool_tests})
    add_dependencies(${name} skua skuad)
    set(launcher "")
    if(name STREQUAL tool_stock_test)
        set(launcher ${CMAKE_CURRENT_SOURCE_DIR}/with-jar ${PROJECT_BINARY_DIR}/jars)
    elseif(name STREQUAL tool_metrics_test)
        set(launcher ${CMAKE_CURRENT_SOURCE_DIR}/with-prometheus ${PROJECT_BINARY_DIR}/prometheus)
    endif()
    skua_check(${name} LABELS system BUILDS ${name} COMMAND ${launcher} $<TARGET_FILE:${name}>)
endforeach()

# It is loaded ahead of a sanitizer's runtime, which calls into it while it starts.
add_library(odd_kernel MODULE odd_kernel.c)
target_compile_options(odd_kernel PRIVATE -fno-sanitize=all)
target_link_libraries(odd_kernel ${CMAKE_DL_LIBS})
add_dependencies(tool_directory_test odd_kernel)
target_compile_definitions(tool_directory_test PRIVATE
                           ODD_KERNEL_LIBRARY="$<TARGET_FILE:odd_kernel>")
