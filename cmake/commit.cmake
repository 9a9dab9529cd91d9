# Run at each build, as `cmake -DSOURCE=... -DHEADER=... -P commit.cmake`. It writes the header that
# names the commit, and touches it only when that has changed.

cmake_minimum_required(VERSION 3.22)
set(commit "$Format:%h$") # `git archive` fills this in (.gitattributes).
if(EXISTS ${SOURCE}/.git)
    execute_process(COMMAND git describe --always --dirty --exclude=* WORKING_DIRECTORY ${SOURCE}
        OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit MATCHES "^[0-9a-f]+(-dirty)?$")
    set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${HEADER} CONTENT "#define SKUA_COMMIT \"@commit@\"\n" @ONLY)
