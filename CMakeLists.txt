cmake_minimum_required(VERSION 3.25)
project(etwlens VERSION 0.1.0 LANGUAGES CXX)

set(ETWLENS_SANITIZE "" CACHE STRING "The value for -fsanitize, such as address,undefined")
option(ETWLENS_HARDEN "Compile the program and its libraries with defences against memory faults" OFF)
option(ETWLENS_FUZZ "Build the fuzzer in place of the program and its tests" OFF)

include(cmake/Compiler.cmake)
include(cmake/Layers.cmake)
include(cmake/Dependencies.cmake)
include(cmake/WebAssets.cmake)
include(cmake/WindowsResources.cmake)
include(cmake/WprProfiles.cmake)

if(ETWLENS_FUZZ)
  include(cmake/Fuzzer.cmake)
  return()
endif()

etwlens_layer(decoder LINK deps::fmt deps::zydis deps::pugixml deps::zlib "$<LINK_ONLY:deps::mspack>")
etwlens_layer(storage LINK etwlens_decoder deps::sqlite deps::zstd deps::system)
etwlens_layer(api LINK etwlens_storage deps::spdlog "$<LINK_ONLY:deps::cpprest>" PRECOMPILE <nlohmann/json.hpp>)
etwlens_layer(service LINK etwlens_api)

if(WIN32)
  etwlens_restrict(deps::mspack TO decoder/cab)
endif()
etwlens_restrict(deps::cpprest TO api/http)
target_compile_definitions(etwlens_api PUBLIC ETWLENS_VERSION="${PROJECT_VERSION}")
etwlens_embed_page(etwlens_service)
etwlens_embed_wpr_profiles(etwlens_service)

add_executable(etwlens service/main.cpp)
target_link_libraries(etwlens PRIVATE etwlens_service)
etwlens_product_code(etwlens)
if(WIN32)
  enable_language(RC)
  etwlens_add_windows_resources(etwlens)
endif()

include(cmake/Install.cmake)

enable_testing()
add_subdirectory(tests)
