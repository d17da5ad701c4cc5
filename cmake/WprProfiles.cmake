# Adds profiles/*.wprp to `target` as the definition of capture::preset_as_wprp().
function(etwlens_embed_wpr_profiles target)
  file(GLOB files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/profiles/*.wprp")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(cases "")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    file(READ "${file}" text)
    string(APPEND cases "  if (preset == \"${name}\") return R\"wprp(${text})wprp\";\n")
  endforeach()
  file(CONFIGURE OUTPUT wpr_profiles.cpp @ONLY CONTENT [[
#include "service/capture/plan/plan.h"

std::optional<std::string_view> etwlens::capture::preset_as_wprp(std::string_view preset) {
@cases@  return std::nullopt;
}
]])
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/wpr_profiles.cpp")
endfunction()
