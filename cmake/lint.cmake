# The checks that read the sources.

set(scripts ${PROJECT_SOURCE_DIR}/scripts)
skua_check(format LABELS format ONE_CASE COMMAND ${scripts}/lint format)
skua_check(shellcheck LABELS shell ONE_CASE COMMAND ${scripts}/lint shell)
skua_check(python LABELS python ONE_CASE
    COMMAND ${scripts}/lint python ${PROJECT_BINARY_DIR}/python)
skua_check(layers LABELS layers ONE_CASE COMMAND ${scripts}/check-layers)
skua_check(tags LABELS layers ONE_CASE COMMAND ${scripts}/check-tags)
if(SKUA_PROGRAMS)
    set(parts skua_core skua_os skua_optional skuad skua)
    list(TRANSFORM parts REPLACE .+ ${PROJECT_BINARY_DIR}/CMakeFiles/\\0.dir OUTPUT_VARIABLE objects)
    skua_check(calls LABELS layers ONE_CASE BUILDS ${parts} COMMAND ${scripts}/check-calls ${objects})
endif()

# clang-tidy gets a check for each folder, and sees headers through the files that include them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    apps/*.c bench/*.c examples/*.c src/*.c tests/*.c)
# This file needs the header of Aeron's C client, which only those who have built that client have.
list(FILTER sources EXCLUDE REGEX "/stock_client.c$")
set(folders "")
foreach(source ${sources})
    get_filename_component(folder ${source} DIRECTORY)
    list(APPEND folders ${folder})
    list(APPEND sources_in_${folder} ${PROJECT_SOURCE_DIR}/${source})
endforeach()
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
    skua_check(tidy.${folder} LABELS tidy ONE_CASE BACKGROUND TIMEOUT 1200
        COMMAND clang-tidy --quiet -p ${PROJECT_BINARY_DIR} --extra-arg=-fno-caret-diagnostics
            --extra-arg=-Wno-ignored-optimization-argument ${sources_in_${folder}})
endforeach()
