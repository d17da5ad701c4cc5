# Bundles the page and adds it to `target` as the definition of service/web_assets.h.
function(etwlens_embed_page target)
  set(web "${PROJECT_SOURCE_DIR}/web")
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS "${web}/src/*" "${web}/styles/*")
  find_program(ESBUILD NAMES esbuild.cmd esbuild REQUIRED)
  add_custom_command(
    OUTPUT web/app.js web/style.css
    COMMAND "${ESBUILD}" "app=${web}/src/main.ts" "style=${web}/style.css" --bundle --minify --format=iife
            --target=es2022 --log-level=warning --outdir=web
    DEPENDS ${inputs} "${web}/style.css"
    COMMENT "Bundling the page")
  set(files "${web}/index.html" "${PROJECT_BINARY_DIR}/web/style.css" "${PROJECT_BINARY_DIR}/web/app.js")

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
