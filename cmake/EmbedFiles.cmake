# cmake -DFILES=LIST -DOUTPUT=FILE -P EmbedFiles.cmake
# Writes the definition of web_assets().
cmake_minimum_required(VERSION 3.25)

set(type_of.html "text/html; charset=utf-8")
set(type_of.css "text/css; charset=utf-8")
set(type_of.js "text/javascript; charset=utf-8")

set(rows "")
foreach(file IN LISTS FILES)
  cmake_path(GET file FILENAME name)
  cmake_path(GET file EXTENSION LAST_ONLY extension)
  file(SIZE "${file}" size)
  file(READ "${file}" hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND rows "      WebAsset{\"/${name}\", \"${type_of${extension}}\", {\"${escaped}\", ${size}}},\n")
endforeach()
list(LENGTH FILES count)

file(WRITE "${OUTPUT}" "#include \"service/web_assets.h\"

#include <array>

std::span<const etwlens::service::WebAsset> etwlens::service::web_assets() {
  static constexpr std::array<WebAsset, ${count}> kAssets = {
${rows}  };
  return kAssets;
}
")
