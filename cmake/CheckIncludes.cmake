# cmake -DROOT=FOLDER -DLAYER=NAME -P CheckIncludes.cmake
# Fails if a file of the layer includes a header that is not for it.
cmake_minimum_required(VERSION 3.25)

set(anywhere "^(decoder|storage|api|service)/")
set(above_decoder "^(storage|api|service)/")
set(above_storage "^(api|service)/")
set(operating_system "^(storage/os|service/windows)/")

# Pairs of a header and the files that may include it. The first pair whose header matches decides. So a new library
# needs a line here; until then it is taken for a header of the operating system.
set(rules
    "\\.\\./" "^$"
    "^decoder/" ${anywhere}
    "^storage/" ${above_decoder}
    "^api/" ${above_storage}
    "^service/" "^service/"
    "^tests/" "^$"
    "^(filesystem|fstream|iostream|cstdio)$" ${above_decoder}
    "^[a-z_]+$" ${anywhere}
    "^(fmt|nlohmann|Zydis|Zycore|protozero)/|^(zlib\\.h|pugixml\\.hpp)$" ${anywhere}
    "^(immintrin|emmintrin|intrin|cxxabi)\\.h$" ${anywhere}
    "^(sqlite3|zstd|zstd_errors|zdict)\\.h$" ${above_decoder}
    "^mspack\\.h$" "^decoder/cab/"
    "^spdlog/" ${above_storage}
    "^(cpprest|pplx|boost)/" "^api/http/"
    "^CLI/" "^service/"
    "." ${operating_system})

function(check_include file header)
  while(rules)
    list(POP_FRONT rules pattern users)
    if(header MATCHES "${pattern}")
      if(NOT file MATCHES "${users}")
        message(SEND_ERROR "${file} may not include ${header}. The rules are in cmake/CheckIncludes.cmake.")
      endif()
      return()
    endif()
  endwhile()
endfunction()

set(directive "^ *# *include *[<\"]([^>\"]+)")
file(GLOB_RECURSE files RELATIVE "${ROOT}" "${ROOT}/${LAYER}/*.cpp" "${ROOT}/${LAYER}/*.h")
foreach(file IN LISTS files)
  file(STRINGS "${ROOT}/${file}" lines REGEX "${directive}")
  foreach(line IN LISTS lines)
    if(line MATCHES "${directive}")
      check_include("${file}" "${CMAKE_MATCH_1}")
    endif()
  endforeach()
endforeach()
