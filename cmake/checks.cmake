# Declares checks as CTest tests. docs/testing.md lists their labels, and the presets.

enable_testing()
set(SKUA_CHECKS "" CACHE STRING "Labels of the checks that this build is for; empty means all")

# The target `checks` builds what all declared checks need, and `checks_LABEL` what those of one
# label need.
add_custom_target(checks)

if(NOT SKUA_CHECKS)
    file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake "set(CTEST_CUSTOM_POST_TEST \"echo \
Checks that need a build of their own are in the presets asan, tsan, fuzz and arm.\")\n")
endif()

# skua_check(NAME LABELS label... [options] [COMMAND word...])
#
# Without a COMMAND, the check runs the program of the target NAME.
#
#   BUILDS target...  What has to be built first.
#   AFTER fixture...  What has to be fetched or compiled first; see skua_fixture.
#   ONE_CASE          The command names no cases, and its exit status alone is the verdict.
#   BACKGROUND        It only burns CPU, so it gives way to tests that must be served promptly.
#   TIMEOUT seconds   The default is 300.
function(skua_check name)
    cmake_parse_arguments(check "ONE_CASE;BACKGROUND" TIMEOUT "LABELS;BUILDS;AFTER;COMMAND" ${ARGN})
    if(NOT check_COMMAND)
        set(check_COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${name}>)
        list(APPEND check_BUILDS ${name})
    endif()

    set(is_wanted FALSE)
    foreach(label ${check_LABELS})
        if(SKUA_CHECKS AND NOT label IN_LIST SKUA_CHECKS)
            continue()
        endif()
        set(is_wanted TRUE)
        if(NOT TARGET checks_${label})
            add_custom_target(checks_${label})
            add_dependencies(checks checks_${label})
        endif()
        if(check_BUILDS)
            add_dependencies(checks_${label} ${check_BUILDS})
        endif()
    endforeach()
    if(NOT is_wanted)
        return()
    endif()

    set(launcher ${PROJECT_SOURCE_DIR}/scripts/run-cases)
    if(check_ONE_CASE)
        list(APPEND launcher --one-case)
    endif()
    if(check_BACKGROUND)
        list(APPEND launcher nice -n 19)
        list(APPEND check_LABELS background)
    endif()
    if(NOT check_TIMEOUT)
        set(check_TIMEOUT 300)
    endif()
    add_test(NAME ${name} COMMAND ${launcher} ${check_COMMAND}
        WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
    set_tests_properties(${name} PROPERTIES LABELS "${check_LABELS}" TIMEOUT ${check_TIMEOUT}
        FIXTURES_REQUIRED "${check_AFTER}" SKIP_RETURN_CODE 77)
endfunction()

# skua_fixture(NAME word...): a command that CTest runs before any check that comes AFTER it. It
# fetches or compiles what a user's build does not need, so it is no part of the build.
function(skua_fixture name)
    add_test(NAME prepare.${name} COMMAND ${ARGN})
    set_tests_properties(prepare.${name} PROPERTIES FIXTURES_SETUP ${name} TIMEOUT 900)
endfunction()
