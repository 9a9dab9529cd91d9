# The simulator links the real core with machine/ in the place of src/os (docs/simulator.md).
file(GLOB world_sources CONFIGURE_DEPENDS machine/*.c world/*.c)
add_library(sim_world OBJECT ${world_sources} ${PROJECT_SOURCE_DIR}/apps/common/histogram.c)
target_include_directories(sim_world PUBLIC . ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(sim_world PUBLIC skua_core Threads::Threads)
foreach(name malloc calloc realloc aligned_alloc strdup strndup free)
    target_link_options(sim_world INTERFACE LINKER:--wrap=${name})
    # Or the compiler would assume that they change none of the simulator's variables.
    target_compile_options(sim_world PUBLIC -fno-builtin-${name})
endforeach()
target_link_options(sim_world INTERFACE LINKER:--wrap=journal_commit)

# For the search, the code that works on shared memory is compiled once more, with a call in every
# basic block at which it can be overtaken or killed. These objects hide their twins in the archive.
# Code that holds a lock is left out, as is all that the simulated machine itself calls.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB_RECURSE interruptible_sources CONFIGURE_DEPENDS
    ${src}/driver/*.c ${src}/shm/*.c ${src}/bell/*.c)
list(FILTER interruptible_sources EXCLUDE REGEX "/driver/(names/|workers|capacity)")
add_library(sim_interruptible OBJECT ${interruptible_sources})
target_compile_options(sim_interruptible PRIVATE -fsanitize-coverage=trace-pc)
set_target_properties(sim_interruptible PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(GLOB search_sources CONFIGURE_DEPENDS search/*.c)
add_library(sim_search OBJECT ${search_sources})
target_link_libraries(sim_search PUBLIC sim_world)

add_executable(sim main.c)
target_link_libraries(sim sim_search sim_interruptible sim_world)
foreach(first 1 251 501 751)
    skua_check(sim.seeds_from_${first} LABELS sim ONE_CASE BACKGROUND TIMEOUT 900 BUILDS sim
        COMMAND $<TARGET_FILE:sim> --first ${first} --count 250)
endforeach()

file(GLOB path_sources CONFIGURE_DEPENDS paths/*.c)
add_library(sim_paths OBJECT ${path_sources})
target_link_libraries(sim_paths PUBLIC sim_world m)

add_executable(sim_path path_main.c)
target_link_libraries(sim_path sim_paths sim_world)

if(SKUA_PROGRAMS)
    set(apps ${PROJECT_SOURCE_DIR}/apps)
    file(GLOB why_sources CONFIGURE_DEPENDS incidents/*.c ${apps}/skua/model/*.c ${apps}/skua/why/*.c)
    add_executable(sim_why why_main.c ${why_sources} ${apps}/skua/output.c ${apps}/common/driver_files.c)
    target_include_directories(sim_why PRIVATE ${apps}/skua)
    target_link_libraries(sim_why sim_paths sim_world PkgConfig::tool_libraries)
    skua_check(sim.why LABELS sim ONE_CASE BACKGROUND TIMEOUT 900 BUILDS sim_why
        COMMAND $<TARGET_FILE:sim_why>)
endif()

foreach(name sim_search_test sim_sealing_test sim_sealing_keys_test sim_scenario_test sim_stall_test sim_take_over_test)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} sim_world cmocka)
    skua_check(${name} LABELS system)
endforeach()
target_link_libraries(sim_search_test sim_search sim_interruptible)

file(GLOB path_tests CONFIGURE_DEPENDS sim_path_*_test.c)
foreach(source ${path_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} sim_paths sim_world cmocka)
    skua_check(${name} LABELS system)
endforeach()
