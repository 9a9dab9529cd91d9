# Compiler settings. They hold for this directory only, so a project that embeds Skua keeps its own.

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    message(FATAL_ERROR "Skua runs on Linux only.")
endif()

# A driver that is slow because nobody chose a build type helps no one.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    if(PROJECT_IS_TOP_LEVEL)
        set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Type of build" FORCE)
    else()
        add_compile_options(-O2)
    endif()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
find_package(Threads REQUIRED)

# Shared memory is read through several types, hence no strict aliasing. Assertions stay on: a
# driver that stops at a broken invariant can be recovered, and one that goes on loses data.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -fno-strict-aliasing -UNDEBUG)
add_compile_definitions(
    _GNU_SOURCE
    SKUA_VERSION="${PROJECT_VERSION}"
    SKUA_VERSION_MAJOR=${PROJECT_VERSION_MAJOR}
    SKUA_VERSION_MINOR=${PROJECT_VERSION_MINOR}
    SKUA_VERSION_PATCH=${PROJECT_VERSION_PATCH})
include_directories(include src)
add_link_options(LINKER:-z,relro,-z,now)

if(SKUA_WERROR)
    add_compile_options(-Werror)
endif()
if(SKUA_SANITIZE)
    add_compile_options(-fsanitize=${SKUA_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SKUA_SANITIZE})
    if(SKUA_SANITIZE STREQUAL "thread" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
        # GCC warns of each fence, which ThreadSanitizer does not model.
        add_compile_options($<$<VERSION_GREATER_EQUAL:$<C_COMPILER_VERSION>,11>:-Wno-tsan>)
    endif()
endif()
if(SKUA_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Link-time optimisation is kept to GCC, which can end it in a partial link (library.cmake).
set(skua_lto_compile "")
set(skua_lto_link "")
if(SKUA_LTO AND NOT SKUA_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL "GNU"
   AND CMAKE_BUILD_TYPE MATCHES "^Rel")
    # Objects carry machine code too, so that each test need not optimise the whole driver again.
    set(skua_lto_compile -flto -ffat-lto-objects)
    set(skua_lto_link -flto=auto)
    add_link_options(-fno-lto)
endif()
