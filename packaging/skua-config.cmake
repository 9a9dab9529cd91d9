# For find_package(skua), which gives the targets skua::shared and skua::static, and with the
# optional libraries skua::full_shared and skua::full_static.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/skua-targets.cmake)
