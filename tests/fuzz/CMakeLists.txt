# The fuzzers of a whole driver run on the simulated machine in the place of src/os.
foreach(name commands_fuzz network_fuzz resolver_fuzz sealed_fuzz)
    if(TARGET ${name})
        set_property(TARGET ${name} PROPERTY LINK_LIBRARIES sim_world -fsanitize=fuzzer)
    endif()
endforeach()
if(TARGET fuzz_objects)
    target_include_directories(fuzz_objects PRIVATE ../sim ${PROJECT_SOURCE_DIR}/apps)
endif()

# Tracing the comparisons of the edit distance would take most of the time, and guide nothing.
if(SKUA_FUZZ)
    set_source_files_properties(${PROJECT_SOURCE_DIR}/src/config/spelling.c
        TARGET_DIRECTORY skua_core PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
endif()

set(SKUA_FUZZ_SECONDS 10 CACHE STRING "How long each fuzzer runs")
math(EXPR timeout "${SKUA_FUZZ_SECONDS} + 300")
foreach(program ${fuzzers})
    string(REGEX REPLACE "_fuzz$" "" name ${program})
    # libFuzzer writes what it finds into its first corpus, which must not be the project's.
    set(found ${PROJECT_BINARY_DIR}/corpus/${name})
    file(MAKE_DIRECTORY ${found})
    skua_check(fuzz.${name} LABELS fuzz ONE_CASE BUILDS ${program} TIMEOUT ${timeout}
        COMMAND $<TARGET_FILE:${program}> -seed=1 -max_total_time=${SKUA_FUZZ_SECONDS}
            -artifact_prefix=${PROJECT_BINARY_DIR}/${name}- ${found}
            ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
endforeach()
