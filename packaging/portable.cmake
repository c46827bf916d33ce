# Builds programs that run on any x86-64 Linux with glibc 2.28, and need no other library.
# toolchain.sh puts this file beside the compiler.
set(ROCM_CK_PORTABLE ON)
set(CMAKE_C_COMPILER "${CMAKE_CURRENT_LIST_DIR}/bin/x86_64-conda-linux-gnu-gcc")
set(CMAKE_CXX_COMPILER "${CMAKE_CURRENT_LIST_DIR}/bin/x86_64-conda-linux-gnu-g++")

# The other libraries are the system's static ones, so the packs are those of any other build.
set(CMAKE_LIBRARY_PATH /usr/lib/x86_64-linux-gnu)
set(CMAKE_INCLUDE_PATH /usr/include/x86_64-linux-gnu)
list(APPEND CMAKE_PREFIX_PATH /usr/lib/x86_64-linux-gnu/cmake)

foreach(kind EXE SHARED MODULE)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc \
-Wl,--exclude-libs,ALL,--no-undefined,--build-id,--hash-style=gnu,--enable-new-dtags")
    # The C++ library brings megabytes of it.
    set(CMAKE_${kind}_LINKER_FLAGS_RELEASE_INIT -Wl,--strip-debug)
endforeach()
