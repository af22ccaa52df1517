# The toolchain of `make test-arm64`: clang, and the sysroot that lies in the build folder.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64)

# CMake tries the compiler in folders of its own, which have to be told where the sysroot is.
set(FIBLOOP_SYSROOT "${CMAKE_BINARY_DIR}/sysroot" CACHE PATH "arm64's headers and libraries")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES FIBLOOP_SYSROOT)
set(CMAKE_SYSROOT "${FIBLOOP_SYSROOT}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

# A program names the sysroot's loader and libraries itself, so it runs in any environment.
set(FIBLOOP_RPATH "${CMAKE_SYSROOT}/lib/aarch64-linux-gnu:${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-fuse-ld=lld -Wl,--disable-new-dtags \"-Wl,-rpath,${FIBLOOP_RPATH}\" \
\"-Wl,--dynamic-linker,${CMAKE_SYSROOT}/lib/ld-linux-aarch64.so.1\"")
