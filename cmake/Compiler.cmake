set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# With these settings, clones in different folders share their results, precompiled headers included. The locale is
# fixed because ccache counts it as an input, and the tests under Wine set another.
find_program(CCACHE ccache)
if(CCACHE AND NOT MSVC)
  set(CMAKE_CXX_COMPILER_LAUNCHER env -u LC_ALL LANG=C.UTF-8 "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1
                                  CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime "${CCACHE}")
endif()

# GNU ld takes a minute over unoptimised code, and Debian's cross compiler will run no other linker.
if(MINGW)
  find_program(CLANG clang++-14 REQUIRED)
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-libgcc-file-name OUTPUT_VARIABLE libgcc)
  cmake_path(GET libgcc PARENT_PATH gcc_libraries)
  set(CMAKE_CXX_LINK_EXECUTABLE "${CLANG} --target=x86_64-w64-mingw32 -fuse-ld=lld -pthread -L${gcc_libraries} \
<LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
endif()

if(MSVC)
  set(unoptimised /Od)
  set(system_include /external:I)
else()
  set(unoptimised -O0)
  set(system_include -isystem)
endif()

if(ETWLENS_SANITIZE)
  add_compile_options(-fsanitize=${ETWLENS_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${ETWLENS_SANITIZE})
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # It would object to the inside of libstdc++ 12's std::stable_sort. A time in a precompiled header defeats ccache.
  add_compile_options(-Wno-deprecated-declarations "SHELL:-Xclang -fno-pch-timestamp")
endif()

# The Windows linkers turn on ASLR and DEP unasked.
if(ETWLENS_HARDEN AND MINGW)
  set(hardening -fstack-protector-strong)
  add_link_options(${hardening})
elseif(ETWLENS_HARDEN AND NOT MSVC)
  set(hardening -fstack-protector-strong -fstack-clash-protection -D_FORTIFY_SOURCE=2)
  add_link_options(-pie LINKER:-z,relro,-z,now,--build-id=sha1)
endif()

# Tests are linted, but not held to these warnings.
function(etwlens_product_code target)
  target_compile_options(${target} PRIVATE ${hardening})
  if(MSVC)
    target_compile_options(${target} PRIVATE /W3)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                                             -Wno-missing-field-initializers -Werror)
  endif()
  # In a unit, GCC takes each source file for a header, and inlines enough to misjudge std::optional (its bug 80635).
  if(ETWLENS_UNITS AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage -Wno-maybe-uninitialized)
  endif()
endfunction()

# The headers that most files use, and any further ones given. The preset `dev` compiles without them, so it finds a
# file that leans on them.
function(etwlens_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <chrono> <functional> <map> <memory> <mutex>
                            <optional> <span> <stdexcept> <string> <unordered_map> <variant> <vector> <fmt/core.h> ${ARGN})
endfunction()
