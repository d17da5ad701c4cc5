cmake_minimum_required(VERSION 3.25)
project(etwlens VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

etwlens_layer(decoder deps::fmt deps::json deps::zydis deps::pugixml deps::zlib deps::minizip)
etwlens_layer(storage etwlens_decoder deps::sqlite deps::zstd)
etwlens_layer(api etwlens_storage deps::spdlog)
etwlens_layer(service etwlens_api)

if(EXISTS "${PROJECT_SOURCE_DIR}/service/main.cpp")
  add_executable(etwlens service/main.cpp)
  target_link_libraries(etwlens PRIVATE etwlens_service)
endif()

enable_testing()
add_subdirectory(tests)
