# Tests, examples and fuzzers (docs/testing.md).

include(cmake/checks.cmake)
include(cmake/lint.cmake)

# The presets share one build of the release.
set(SKUA_RELEASE_DIR ${PROJECT_BINARY_DIR}/release CACHE PATH "Where earlier releases are built")

include_directories(tests)
add_compile_definitions(
    SKUA_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SKUA_BINARY_DIR="${PROJECT_BINARY_DIR}")

add_library(skua_testing INTERFACE)
file(GLOB support_sources CONFIGURE_DEPENDS tests/support/*.c)
if(support_sources)
    add_library(skua_support STATIC ${support_sources})
    target_link_libraries(skua_testing INTERFACE skua_support)
endif()
target_link_libraries(skua_testing INTERFACE skua_internal cmocka)

# Makes one executable of each file that matches the pattern, and a target that builds them all.
function(skua_executables group pattern)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${pattern})
    list(FILTER sources EXCLUDE REGEX "/examples/strategies/[^/]*$")
    if(NOT SKUA_SEALING)
        list(FILTER sources EXCLUDE REGEX "/(aead|sealed_port|sealed_bounds|sealing_keys)_test.c$")
    endif()
    if(NOT SKUA_FEC)
        list(FILTER sources EXCLUDE REGEX "/parity_(test|fuzz).c$")
    endif()
    add_custom_target(${group})
    set(names "")
    foreach(source ${sources})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${name} ${source})
        target_link_libraries(${name} ${ARGN})
        add_dependencies(${group} ${name})
        list(APPEND names ${name})
    endforeach()
    set(${group} ${names} PARENT_SCOPE)
endfunction()

skua_executables(unit_tests tests/unit/*_test.c skua_testing)
foreach(name ${unit_tests})
    get_target_property(source ${name} SOURCES)
    file(STRINGS ${source} starts_threads REGEX "pthread_create|thread_start|workers_|skua_driver_")
    set(labels unit)
    if(starts_threads)
        list(APPEND labels threads)
    endif()
    # qemu-user does not pass on the socket options that this one tests.
    if(NOT (CMAKE_CROSSCOMPILING AND name STREQUAL "os_socket_test"))
        skua_check(${name} LABELS ${labels})
    endif()
endforeach()

skua_executables(examples examples/*.c skua_internal)
if(SKUA_PROGRAMS)
    foreach(name ${examples})
        skua_check(example.${name} LABELS examples ONE_CASE BUILDS skuad ${name}
            COMMAND ${scripts}/with-driver $<TARGET_FILE:skuad> $<TARGET_FILE:${name}>)
    endforeach()
endif()

# These examples are libraries for skuad to load, and system_strategies_test runs them.
file(GLOB strategy_sources CONFIGURE_DEPENDS examples/strategies/*.c)
add_custom_target(example_strategies)
foreach(source ${strategy_sources})
    get_filename_component(name ${source} NAME_WE)
    add_library(example_${name} MODULE ${source})
    set_target_properties(example_${name} PROPERTIES
        OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    add_dependencies(example_strategies example_${name})
endforeach()

if(SKUA_FUZZ)
    skua_executables(fuzzers tests/fuzz/*_fuzz.c skua_testing -fsanitize=fuzzer)
else()
    # Compiled all the same, so that warnings and clang-tidy reach them.
    file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*_fuzz.c)
    if(fuzz_sources)
        add_library(fuzz_objects OBJECT ${fuzz_sources})
    endif()
endif()

if(SKUA_PROGRAMS)
    file(GLOB suites CONFIGURE_DEPENDS tests/*/CMakeLists.txt bench/CMakeLists.txt)
elseif(SKUA_FUZZ)
    # Some fuzzers run a driver in the simulator's world.
    file(GLOB suites CONFIGURE_DEPENDS tests/sim/CMakeLists.txt tests/fuzz/CMakeLists.txt)
endif()
foreach(suite ${suites})
    get_filename_component(folder ${suite} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
