# The driver and the operator's tool.

set(commit_header ${PROJECT_BINARY_DIR}/generated/commit.h)
set(write_commit ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DHEADER=${commit_header}
    -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)
execute_process(COMMAND ${write_commit})
add_custom_target(skua_commit COMMAND ${write_commit} BYPRODUCTS ${commit_header}
    COMMENT "Naming the commit")

# Takes the program's name, and the folders of its sources.
function(skua_program name)
    list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
    add_executable(${name} ${sources})
    target_include_directories(${name} PRIVATE apps/${name} ${PROJECT_BINARY_DIR}/generated)
    add_dependencies(${name} skua_commit)
    target_link_libraries(${name} PRIVATE skua_internal)
    target_compile_options(${name} PRIVATE ${skua_lto_compile})
    target_link_options(${name} PRIVATE ${skua_lto_link})
endfunction()

find_package(PkgConfig REQUIRED)
pkg_check_modules(tool_libraries QUIET IMPORTED_TARGET jansson libmicrohttpd ncursesw)
if(NOT tool_libraries_FOUND)
    message(FATAL_ERROR "The skua tool needs Jansson, libmicrohttpd and ncursesw. On Debian, "
        "`scripts/require build` installs them. -DSKUA_PROGRAMS=OFF builds libskua alone.")
endif()

skua_program(skuad apps/skuad)
target_sources(skuad PRIVATE apps/common/driver_files.c)
target_include_directories(skuad PRIVATE apps)

# `skua bench` is a front end to the benchmark's harness.
skua_program(skua apps/skua apps/common bench/harness)
target_include_directories(skua PRIVATE apps bench)
target_link_libraries(skua PRIVATE PkgConfig::tool_libraries)

# What runs on the hosts of the path benchmark. It is not installed.
foreach(name relay source sink)
    add_executable(path_${name} EXCLUDE_FROM_ALL
        bench/paths/${name}.c bench/paths/role.c apps/common/histogram.c)
    target_include_directories(path_${name} PRIVATE apps bench)
    target_link_libraries(path_${name} PRIVATE skua_internal)
    target_link_options(path_${name} PRIVATE ${skua_lto_link})
endforeach()
add_custom_target(path_programs DEPENDS path_relay path_source path_sink)
