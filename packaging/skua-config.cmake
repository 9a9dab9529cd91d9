# For find_package(skua), which gives the targets skua::shared and skua::static.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/skua-targets.cmake)
