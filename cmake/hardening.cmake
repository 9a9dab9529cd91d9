# Debian's hardening flags, for everything that goes into the package.

foreach(kind CPPFLAGS CFLAGS LDFLAGS)
    execute_process(
        COMMAND ${CMAKE_COMMAND} -E env DEB_BUILD_MAINT_OPTIONS=hardening=+all
                dpkg-buildflags --get ${kind}
        OUTPUT_VARIABLE flags COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(hardening_${kind} UNIX_COMMAND "${flags}")
endforeach()

# The build type decides on optimisation and symbols.
list(FILTER hardening_CFLAGS EXCLUDE REGEX "^-(O|g|ffile-prefix-map)")
get_directory_property(shipped BUILDSYSTEM_TARGETS)
foreach(target ${shipped})
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "UTILITY|INTERFACE")
        target_compile_options(${target} PRIVATE ${hardening_CPPFLAGS} ${hardening_CFLAGS})
        target_link_options(${target} PRIVATE ${hardening_LDFLAGS})
    endif()
endforeach()
