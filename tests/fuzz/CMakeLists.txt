# The fuzzers of a whole driver run on the simulated machine in the place of src/os.
foreach(name commands_fuzz network_fuzz resolver_fuzz)
    if(TARGET ${name})
        set_property(TARGET ${name} PROPERTY LINK_LIBRARIES sim_world -fsanitize=fuzzer)
    endif()
endforeach()
if(TARGET fuzz_objects)
    target_include_directories(fuzz_objects PRIVATE ../sim)
endif()

# Tracing the comparisons of the edit distance would take most of the time, and guide nothing.
if(SKUA_FUZZ)
    set_source_files_properties(${PROJECT_SOURCE_DIR}/src/config/spelling.c
        TARGET_DIRECTORY skua_core PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
endif()
