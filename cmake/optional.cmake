# The parts of src/os that need another library. A stand-in, which has the driver refuse the
# settings concerned, takes the place of each in libskua and where an option leaves it out.

set(stand_in_sources src/os/crypto/none.c src/os/parity/none.c)
set(optional_sources "")
set(optional_definitions "")
set(optional_libraries "")     # As this build links them.
set(optional_library_names "") # As a program that uses the installed libskua-full.a does.

if(SKUA_SEALING)
    find_package(OpenSSL 3.0)
    if(NOT OPENSSL_FOUND)
        message(FATAL_ERROR "Sealing needs OpenSSL 3. On Debian, `scripts/require build` installs "
            "it. -DSKUA_SEALING=OFF builds without it.")
    endif()
    list(APPEND optional_sources
        src/os/crypto/aead.c src/os/crypto/aead_openssl.c src/os/crypto/tls_openssl.c)
    list(APPEND optional_libraries OpenSSL::SSL OpenSSL::Crypto)
    list(APPEND optional_library_names ssl crypto)
else()
    list(APPEND optional_sources src/os/crypto/none.c)
endif()

if(SKUA_SEALING AND SKUA_IPSEC_MB AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    find_library(ipsec_mb_library IPSec_MB)
    if(ipsec_mb_library)
        list(APPEND optional_sources src/os/crypto/aead_ipsec_mb.c)
        list(APPEND optional_definitions SKUA_IPSEC_MB)
        list(APPEND optional_libraries ${ipsec_mb_library})
        list(APPEND optional_library_names IPSec_MB)
    endif()
endif()

set(galois_source src/os/parity/none.c)
set(galois_library "")
if(SKUA_FEC)
    find_library(isal_library isal HINTS ${arm_libraries} NO_CMAKE_FIND_ROOT_PATH)
    if(NOT isal_library)
        message(FATAL_ERROR "Forward error correction needs ISA-L. On Debian, `scripts/require "
            "build` installs it. -DSKUA_FEC=OFF builds without it.")
    endif()
    set(galois_source src/os/parity/isal.c)
    set(galois_library ${isal_library})
    list(APPEND optional_library_names isal)
endif()
list(APPEND optional_sources ${galois_source})
list(APPEND optional_libraries ${galois_library})

# The simulator replaces the rest of src/os, but does the real arithmetic of parity.
add_library(skua_galois STATIC ${galois_source})
target_link_libraries(skua_galois PUBLIC ${galois_library})
set_target_properties(skua_galois PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(skua_optional STATIC ${optional_sources})
target_link_libraries(skua_optional PUBLIC ${optional_libraries})
target_compile_definitions(skua_optional PUBLIC ${optional_definitions})
target_compile_options(skua_optional PRIVATE ${skua_lto_compile})

add_library(skua_stand_ins STATIC ${stand_in_sources})
target_compile_options(skua_stand_ins PRIVATE ${skua_lto_compile})
