# Unpacks the arm64 libraries that the cross-built tests link into the build folder, so that the
# host gains no foreign architecture.

set(arm_packages libcmocka0 libcmocka-dev libisal2 libisal-dev)
set(arm_root ${CMAKE_BINARY_DIR}/packages)
if(NOT "${arm_packages}" STREQUAL "${SKUA_ARM_PACKAGES}")
    execute_process(COMMAND ${CMAKE_SOURCE_DIR}/scripts/unpack-debs ${arm_root} arm64 ${arm_packages}
        COMMAND_ERROR_IS_FATAL ANY)
    set(SKUA_ARM_PACKAGES "${arm_packages}" CACHE INTERNAL "The packages that have been unpacked")
endif()

set(arm_libraries ${arm_root}/usr/lib/aarch64-linux-gnu)
include_directories(SYSTEM ${arm_root}/usr/include)
add_link_options(-L${arm_libraries} LINKER:-rpath,${arm_libraries})
