# A project of a user's. It finds an installed Skua or, given SKUA_GIT_URL, fetches and builds it.

cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES C)

if(SKUA_GIT_URL)
    include(FetchContent)
    FetchContent_Declare(skua GIT_REPOSITORY ${SKUA_GIT_URL} GIT_TAG main)
    FetchContent_MakeAvailable(skua)
else()
    find_package(skua 0.1 REQUIRED)
endif()

foreach(kind static shared)
    add_executable(outside_${kind} outside.c)
    target_link_libraries(outside_${kind} skua::${kind})
endforeach()
