# The driver and the operator's tool.

function(skua_program name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS apps/${name}/*.c)
    if(NOT sources)
        return()
    endif()
    add_executable(${name} ${sources})
    target_include_directories(${name} PRIVATE apps/${name})
    target_link_libraries(${name} PRIVATE skua_internal ${ARGN})
    target_compile_options(${name} PRIVATE ${skua_lto_compile})
    target_link_options(${name} PRIVATE ${skua_lto_link})
endfunction()

find_package(PkgConfig REQUIRED)
pkg_check_modules(tool_libraries QUIET IMPORTED_TARGET jansson libmicrohttpd ncursesw)
if(NOT tool_libraries_FOUND)
    message(FATAL_ERROR "The skua tool needs Jansson, libmicrohttpd and ncursesw. On Debian, "
        "`scripts/require build` installs them. -DSKUA_PROGRAMS=OFF builds libskua alone.")
endif()

skua_program(skuad)
skua_program(skua PkgConfig::tool_libraries)
