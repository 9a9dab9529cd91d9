# What `cmake --install` puts where, and the Debian package that `cpack` makes of it.

include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/packaging)

install(TARGETS ${library_targets} EXPORT skua)
install(DIRECTORY include/skua TYPE INCLUDE)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/skua)
install(EXPORT skua NAMESPACE skua:: FILE skua-targets.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(${generated}/skua-config-version.cmake
    COMPATIBILITY AnyNewerVersion)
install(FILES packaging/skua-config.cmake ${generated}/skua-config-version.cmake
    DESTINATION ${cmake_folder})

# Paths in skua.pc are relative to the file, so that an installed tree can be moved.
foreach(kind LIBDIR INCLUDEDIR)
    file(RELATIVE_PATH pc_to_${kind} ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
        ${CMAKE_INSTALL_FULL_${kind}})
endforeach()
function(skua_pkg_config pc_name)
    list(TRANSFORM ARGN PREPEND " -l" OUTPUT_VARIABLE flags)
    list(JOIN flags "" pc_private)
    configure_file(packaging/skua.pc.in ${generated}/${pc_name}.pc @ONLY)
    install(FILES ${generated}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
skua_pkg_config(skua)
if(TARGET skua_full_shared)
    skua_pkg_config(skua-full ${optional_library_names})
endif()

install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# The pages go with all that they link to, laid out as in the repository.
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}
    OPTIONAL)
install(DIRECTORY docs examples include DESTINATION ${CMAKE_INSTALL_DOCDIR}
    PATTERN target EXCLUDE)
install(FILES packaging/skua-alerts.yml packaging/skua-dashboard.json
    DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging)

if(NOT TARGET skuad OR NOT TARGET skua)
    return()
endif()

install(TARGETS skuad skua)
install(FILES packaging/skuad.1 packaging/skua.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/skua.bash RENAME skua
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

foreach(unit skuad.service skua-metrics.service)
    configure_file(packaging/${unit}.in ${generated}/${unit} @ONLY)
    install(FILES ${generated}/${unit} DESTINATION lib/systemd/system)
endforeach()
install(FILES packaging/skua.sysusers RENAME skua.conf DESTINATION lib/sysusers.d)
install(PROGRAMS packaging/skuad-reload DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/skua)
install(FILES packaging/skuad.properties packaging/skua-alerts.yml packaging/skua-dashboard.json
    DESTINATION ${CMAKE_INSTALL_DATADIR}/skua)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGING_INSTALL_PREFIX ${CMAKE_INSTALL_PREFIX})
set(CPACK_DEBIAN_DEBUGINFO_PACKAGE ON) # It takes the symbols out of the main package.
set(CPACK_PACKAGE_CONTACT "The Skua project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "\
The skuad daemon, which takes the place of Aeron's media driver, the skua tool,
and the libskua client library with its headers. Skua is independent of Aeron's owners.")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${PROJECT_SOURCE_DIR}/packaging/debian/postinst ${PROJECT_SOURCE_DIR}/packaging/debian/prerm)
include(CPack)
