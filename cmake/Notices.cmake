# Writes OUTPUT from the licence files of all that the program links or embeds. Install.cmake sets the variables in
# capitals. A file that is missing stops the installation.
cmake_policy(VERSION 3.25)

# Appends FILES under a title; with FROM and TO, only that passage of them.
function(notice title)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FROM;TO" FILES)
  string(REPEAT = 80 rule)
  file(APPEND "${OUTPUT}" "\n${rule}\n${title}\n${rule}\n")
  foreach(file IN LISTS arg_FILES)
    file(READ "${file}" text)
    if(arg_FROM)
      string(FIND "${text}" "${arg_FROM}" start)
      string(SUBSTRING "${text}" ${start} -1 text)
      string(FIND "${text}" "${arg_TO}" length)
      string(SUBSTRING "${text}" 0 ${length} text)
      string(APPEND text "${arg_TO}\n")
    endif()
    file(APPEND "${OUTPUT}" "\n${text}")
  endforeach()
endfunction()

function(debian_notice title package)
  notice("${title}" FILES /usr/share/doc/${package}/copyright ${ARGN})
endfunction()

# For a library that is built from source for Windows, and is Debian's package on Linux.
function(library_notice title source_file package)
  if(WINDOWS_LIBRARIES)
    notice("${title}" FILES "${WINDOWS_LIBRARIES}/licences/${source_file}")
  else()
    debian_notice("${title}" ${package})
  endif()
endfunction()

file(WRITE "${OUTPUT}" "etwlens links or embeds the works below. Each is followed by its authors' terms.\n")
notice("cpprestsdk, with changes of ours" FILES "${CPPREST}/license.txt")
notice(uPlot FILES "${UPLOT}/LICENSE")

if(VCPKG)
  file(GLOB files "${VCPKG}/share/*/copyright")
  notice("The libraries from vcpkg" FILES ${files})
  return()
endif()

debian_notice(Boost libboost1.74-dev FROM "Boost Software License - Version 1.0" TO "DEALINGS IN THE SOFTWARE.")
debian_notice(CLI11 libcli11-dev)
debian_notice(nlohmann/json nlohmann-json3-dev)
debian_notice(protozero libprotozero-dev)
debian_notice(Zycore libzycore-dev)
library_notice(Zydis zydis/LICENSE libzydis-dev)
library_notice(fmt fmtlib/LICENSE.rst libfmt-dev)
library_notice(pugixml pugixml/LICENSE.md libpugixml-dev)
library_notice(spdlog spdlog/LICENSE libspdlog-dev)
library_notice(SQLite sqlite3/LICENSE.md libsqlite3-dev)
library_notice(zstd libzstd/LICENSE libzstd-dev)

if(WINDOWS_LIBRARIES)
  notice("libmspack, by Stuart Caie (its source, and how to relink it, are in the folder source)"
         FILES "${MSPACK}/licences/libmspack/COPYING.LIB")
  debian_notice(zlib libz-mingw-w64-dev)
  debian_notice("The MinGW-w64 runtime and winpthreads" mingw-w64-common)
  set(compiler gcc-mingw-w64-base)
else()
  debian_notice(libmspack libmspack-dev)
  debian_notice(zlib zlib1g-dev)
  debian_notice(OpenSSL libssl-dev)
  debian_notice("The GNU C library" libc6-dev)
  set(compiler libstdc++-12-dev)
endif()
debian_notice("The GCC runtime (libgcc, libssp, libstdc++), under the GPL 3 with this exception" ${compiler}
              FROM "GCC RUNTIME LIBRARY EXCEPTION" TO "requirements of the license of GCC.")

# Debian's files only point to these.
foreach(licence Apache-2.0 GPL-3)
  notice("/usr/share/common-licenses/${licence}" FILES /usr/share/common-licenses/${licence})
endforeach()
