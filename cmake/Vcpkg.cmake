# The libraries for MSVC. Untested: nobody has run this.
set(vcpkg "${VCPKG_INSTALLED_DIR}/${VCPKG_TARGET_TRIPLET}")
include_directories(SYSTEM "${vcpkg}/include")

foreach(package fmt pugixml spdlog unofficial-sqlite3 zstd zydis)
  find_package(${package} CONFIG REQUIRED)
endforeach()
find_package(ZLIB REQUIRED)

etwlens_third_party(cpprest "${CMAKE_CXX_FLAGS} /I\"${vcpkg}/include\"" cpprest)

etwlens_dependency(fmt LINK fmt::fmt)
etwlens_dependency(mspack LINK "${vcpkg}/lib/libmspack.lib" INCLUDE "${vcpkg}/include" DEFINE _CRT_DECLARE_NONSTDC_NAMES)
etwlens_dependency(pugixml LINK pugixml::pugixml)
etwlens_dependency(spdlog LINK spdlog::spdlog)
etwlens_dependency(sqlite LINK unofficial::sqlite3::sqlite3)
etwlens_dependency(zlib LINK ZLIB::ZLIB)
etwlens_dependency(zstd LINK zstd::libzstd)
etwlens_dependency(zydis LINK Zydis::Zydis)
