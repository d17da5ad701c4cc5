option(ETWLENS_UNITS "Compile many files as one unit, which is several times faster" ON)

# Sets `result` to the files below `folder` that belong to this platform.
function(etwlens_files folder result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/${folder}/*.cpp")
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX "_posix(_test)?\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "_windows(_test)?\\.cpp$|service/windows/")
  endif()
  list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Sets `result` to the unit of the file `name`: its layer, unless it lies in a large part or in one with its own flags.
function(etwlens_unit_of name result)
  if(name MATCHES "^(decoder/cab|storage/(chunks|queries)|api/(export|http|routes)|service/(capture|cli))/")
    set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
  elseif(name MATCHES "^decoder/(base|etl|events|ipt)/")
    set(${result} decoder/traces PARENT_SCOPE)
  elseif(name MATCHES "^decoder/(pe|pdb|symbols|dump|unwind|heap)/")
    set(${result} decoder/programs PARENT_SCOPE)
  elseif(name MATCHES "^((tests/(support/)?)?[a-z]+)/")
    set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to what is compiled for `folder`: its files, or units that include them. CMake's own unity files name
# theirs by absolute paths, which would keep clones from sharing ccache's results.
function(etwlens_sources folder result)
  etwlens_files(${folder} files)
  # Programs, files with flags of their own, the schema tables, which reuse names, and what includes system headers.
  set(alone "^service/main|^tests/(bench/[^/]*_bench|support/[^/]*)\\.cpp$|^decoder/events/builtin/")
  string(APPEND alone "|_(posix|windows)(_test)?\\.cpp$|^service/windows/")
  set(sources "")
  set(units "")
  foreach(file IN LISTS files)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE name)
    if(NOT ETWLENS_UNITS OR name MATCHES "${alone}")
      list(APPEND sources "${file}")
    else()
      etwlens_unit_of(${name} unit)
      list(APPEND units "${unit}")
      string(APPEND "includes_of_${unit}" "#include \"${name}\"\n")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS units)
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/units/${unit}/unit.cpp" CONTENT "${includes_of_${unit}}")
    list(APPEND sources "${PROJECT_BINARY_DIR}/units/${unit}/unit.cpp")
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Each top-level folder is one static library, which is built only if its includes keep to the layers.
function(etwlens_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINK;PRECOMPILE")
  etwlens_sources(${folder} sources)
  list(REMOVE_ITEM sources "${PROJECT_SOURCE_DIR}/service/main.cpp")
  add_library(etwlens_${folder} STATIC ${sources})
  target_include_directories(etwlens_${folder} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(etwlens_${folder} PUBLIC Threads::Threads ${arg_LINK})
  etwlens_product_code(etwlens_${folder})
  etwlens_precompile(etwlens_${folder} ${arg_PRECOMPILE})

  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/*.h")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CheckIncludes.cmake")
  add_custom_command(
    OUTPUT ${folder}.checked
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -DLAYER=${folder} -P "${script}"
    COMMAND "${CMAKE_COMMAND}" -E touch ${folder}.checked
    DEPENDS ${files} "${script}"
    COMMENT "Checking the includes of ${folder}/")
  add_custom_target(${folder}_includes DEPENDS ${folder}.checked)
  add_dependencies(etwlens_${folder} ${folder}_includes)
endfunction()

# Gives a dependency's headers and definitions to the sources of one folder only.
function(etwlens_restrict dependency)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" TO "")
  etwlens_sources(${arg_TO} sources)
  get_target_property(include ${dependency} INTERFACE_INCLUDE_DIRECTORIES)
  get_target_property(definitions ${dependency} INTERFACE_COMPILE_DEFINITIONS)
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${system_include}${include}"
                                                    COMPILE_DEFINITIONS "${definitions}" SKIP_PRECOMPILE_HEADERS ON)
endfunction()
