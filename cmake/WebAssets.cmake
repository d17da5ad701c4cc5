# Bundles the page and adds it to `target` as the definition of service/web_assets.h.
function(etwlens_embed_page target)
  set(web "${PROJECT_SOURCE_DIR}/web")
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS "${web}/src/*" "${web}/styles/*")
  find_program(NPM NAMES npm.cmd npm REQUIRED)
  find_program(ESBUILD NAMES esbuild.cmd esbuild REQUIRED)

  # Debian lacks uPlot. The lock file pins its version and checksum.
  set(packages "${PROJECT_BINARY_DIR}/web/packages")
  file(MAKE_DIRECTORY "${packages}")
  add_custom_command(
    OUTPUT "${packages}/installed"
    COMMAND "${CMAKE_COMMAND}" -E copy "${web}/package.json" "${web}/package-lock.json" .
    COMMAND "${NPM}" ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
    COMMAND "${CMAKE_COMMAND}" -E touch installed
    WORKING_DIRECTORY "${packages}"
    DEPENDS "${web}/package-lock.json"
    COMMENT "Installing the page's libraries")

  add_custom_command(
    OUTPUT web/app.js web/style.css
    COMMAND "${ESBUILD}" "app=${web}/src/main.ts" "style=${web}/style.css" --bundle --minify --format=iife
            --alias:uplot=./web/packages/node_modules/uplot --target=es2022 --log-level=warning --outdir=web
    DEPENDS ${inputs} "${web}/style.css" "${packages}/installed"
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
