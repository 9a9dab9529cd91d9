# libskua, and the internal archives that the programs and tests link.

# The core is kept apart from src/os so that the simulator can link its own in that place.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB os_sources CONFIGURE_DEPENDS src/os/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/os/")

include(cmake/optional.cmake)

add_library(skua_core STATIC ${core_sources})
target_link_libraries(skua_core PUBLIC m skua_galois)
target_compile_options(skua_core PRIVATE ${skua_lto_compile})

add_library(skua_os STATIC ${os_sources})
target_link_libraries(skua_os PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(skua_os PRIVATE ${skua_lto_compile})

# The two archives call each other. The core's second mention is by file, or CMake would drop it.
add_library(skua_internal INTERFACE)
target_link_libraries(skua_internal INTERFACE
    skua_core skua_os skua_optional $<TARGET_FILE:skua_core> -lm)

set(partial_link -r -nostdlib -fPIC)
if(skua_lto_link)
    list(APPEND partial_link ${skua_lto_link} -flinker-output=nolto-rel -ffunction-sections)
endif()

# Makes libNAME.a and libNAME.so, as the targets skua::PREFIXstatic and skua::PREFIXshared, from the
# core, src/os and one more archive. Further arguments are the libraries that those need.
#
# An archive cannot hide a name, and ours are as plain as `error_set`. So everything is linked into
# one object, in which all but skua_* is then made local. Both libraries are made from it.
function(skua_library name prefix archive)
    set(object ${PROJECT_BINARY_DIR}/lib${name}.o)
    add_custom_command(
        OUTPUT ${object}
        COMMAND ${CMAKE_C_COMPILER} ${partial_link} -o ${object}
            $<TARGET_OBJECTS:skua_core> $<TARGET_OBJECTS:skua_os> $<TARGET_OBJECTS:${archive}>
        COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${object}
        DEPENDS skua_core skua_os ${archive}
        COMMENT "Linking lib${name}.o"
        COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(skua_${prefix}object DEPENDS ${object})

    foreach(kind static shared)
        string(TOUPPER ${kind} type)
        set(target skua_${prefix}${kind})
        add_library(${target} ${type} ${object})
        add_library(skua::${prefix}${kind} ALIAS ${target})
        add_dependencies(${target} skua_${prefix}object)
        set_target_properties(${target} PROPERTIES
            OUTPUT_NAME ${name} EXPORT_NAME ${prefix}${kind} LINKER_LANGUAGE C)
        target_include_directories(${target} INTERFACE
            $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
        target_link_libraries(${target} PRIVATE m Threads::Threads ${CMAKE_DL_LIBS} ${ARGN})
    endforeach()
    set_target_properties(skua_${prefix}shared PROPERTIES
        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

# libskua needs nothing but libc. libskua-full has the same functions, and its embedded driver can
# also do what needs the optional libraries.
skua_library(skua "" skua_stand_ins)
set(library_targets skua_static skua_shared)
if(optional_libraries)
    list(TRANSFORM optional_libraries REPLACE .+ "$<BUILD_INTERFACE:\\0>" OUTPUT_VARIABLE as_built)
    list(TRANSFORM optional_library_names REPLACE .+ "$<INSTALL_INTERFACE:\\0>"
        OUTPUT_VARIABLE as_installed)
    skua_library(skua-full full_ skua_optional ${as_built} ${as_installed})
    list(APPEND library_targets skua_full_static skua_full_shared)
endif()
add_custom_target(skua_libraries)
add_dependencies(skua_libraries ${library_targets})
