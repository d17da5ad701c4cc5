# The toolchain for a static x64 Windows program, built on Debian.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)

add_compile_definitions(UNICODE _UNICODE _WIN32_WINNT=0x0A00)
add_compile_options(-Wa,-mbig-obj)
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
