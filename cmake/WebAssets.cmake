# Bundles the page and adds it to `target` as the definition of service/web_assets.h.
function(etwlens_embed_page target)
  set(web "${PROJECT_SOURCE_DIR}/web")
  set(files "")
  file(GLOB_RECURSE scripts CONFIGURE_DEPENDS "${web}/src/*")
  if(EXISTS "${web}/src/main.ts")
    find_program(ESBUILD esbuild REQUIRED)
    add_custom_command(
      OUTPUT web/app.js
      COMMAND "${ESBUILD}" "${web}/src/main.ts" --bundle --minify --format=iife --target=es2022 --log-level=warning
              --outfile=web/app.js
      DEPENDS ${scripts}
      COMMENT "Bundling the page")
    set(files "${web}/index.html" "${web}/style.css" "${PROJECT_BINARY_DIR}/web/app.js")
  endif()

  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedFiles.cmake")
  add_custom_command(
    OUTPUT web/web_assets.cpp
    COMMAND "${CMAKE_COMMAND}" "-DFILES=${files}" -DOUTPUT=web/web_assets.cpp -P "${script}"
    DEPENDS ${files} "${script}"
    COMMENT "Embedding the page"
    VERBATIM)
  add_library(etwlens_page OBJECT web/web_assets.cpp)
  target_include_directories(etwlens_page PRIVATE "${PROJECT_SOURCE_DIR}")
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:etwlens_page>)
endfunction()
