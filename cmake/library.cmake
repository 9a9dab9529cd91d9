# libskua, and the internal archives that the programs and tests link.

# The core is kept apart from src/os so that the simulator can link its own in that place.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB os_sources CONFIGURE_DEPENDS src/os/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/os/")

if(SKUA_SEALING)
    find_package(OpenSSL 3.0 REQUIRED)
    set(crypto_libraries OpenSSL::SSL OpenSSL::Crypto)
    list(APPEND os_sources src/os/crypto/aead_openssl.c src/os/crypto/tls_openssl.c)
else()
    list(APPEND os_sources src/os/crypto/none.c)
endif()

add_library(skua_core STATIC ${core_sources})
target_link_libraries(skua_core PUBLIC m)
target_compile_options(skua_core PRIVATE ${skua_lto_compile})

add_library(skua_os STATIC ${os_sources})
target_link_libraries(skua_os PUBLIC Threads::Threads ${CMAKE_DL_LIBS} ${crypto_libraries})
target_compile_options(skua_os PRIVATE ${skua_lto_compile})

# The two archives call each other. The core's second mention is by file, or CMake would drop it.
add_library(skua_internal INTERFACE)
target_link_libraries(skua_internal INTERFACE skua_core skua_os $<TARGET_FILE:skua_core> -lm)

# An archive cannot hide a name, and ours are as plain as `error_set`. So everything is linked into
# one object, in which all but skua_* is then made local. Both libraries are made from it.
set(library_object ${PROJECT_BINARY_DIR}/libskua.o)
set(library_parts $<TARGET_OBJECTS:skua_core> $<TARGET_OBJECTS:skua_os>)
set(partial_link -r -nostdlib -fPIC)
if(skua_lto_link)
    list(APPEND partial_link ${skua_lto_link} -flinker-output=nolto-rel -ffunction-sections)
endif()
add_custom_command(
    OUTPUT ${library_object}
    COMMAND ${CMAKE_C_COMPILER} ${partial_link} -o ${library_object} ${library_parts}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${library_object}
    DEPENDS skua_core skua_os
    COMMENT "Linking libskua.o"
    COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(skua_object DEPENDS ${library_object})

foreach(kind static shared)
    string(TOUPPER ${kind} type)
    add_library(skua_${kind} ${type} ${library_object})
    add_library(skua::${kind} ALIAS skua_${kind})
    add_dependencies(skua_${kind} skua_object)
    set_target_properties(skua_${kind} PROPERTIES
        OUTPUT_NAME skua EXPORT_NAME ${kind} LINKER_LANGUAGE C)
    target_include_directories(skua_${kind} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(skua_${kind} PRIVATE m Threads::Threads ${CMAKE_DL_LIBS} ${crypto_libraries})
endforeach()
set_target_properties(skua_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
