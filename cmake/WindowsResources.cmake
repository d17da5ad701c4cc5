# Gives `target` the version that Explorer shows, and its manifest.
function(etwlens_add_windows_resources target)
  configure_file(packaging/windows/etwlens.rc.in resources/etwlens.rc @ONLY)
  configure_file(packaging/windows/etwlens.manifest.in resources/etwlens.manifest @ONLY)
  set(folder "${PROJECT_BINARY_DIR}/resources")
  set_source_files_properties("${folder}/etwlens.rc" PROPERTIES OBJECT_DEPENDS "${folder}/etwlens.manifest")
  add_library(etwlens_resources OBJECT "${folder}/etwlens.rc")
  # The resource compiler understands none of the C++ compiler's options.
  set_target_properties(etwlens_resources PROPERTIES COMPILE_OPTIONS "" INCLUDE_DIRECTORIES "${folder}")
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:etwlens_resources>)
  if(MSVC)
    target_link_options(${target} PRIVATE /MANIFEST:NO)
  endif()
endfunction()
