if(DEFINED ENV{ETWLENS_CACHE})
  set(ETWLENS_CACHE "$ENV{ETWLENS_CACHE}")
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(ETWLENS_CACHE "$ENV{XDG_CACHE_HOME}/etwlens")
else()
  set(ETWLENS_CACHE "$ENV{HOME}/.cache/etwlens")
endif()

# A digest of all that decides what the recipe in cmake/third_party/`name` yields.
function(etwlens_recipe_key name flags result)
  file(GLOB inputs "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/third_party/${name}/*")
  list(APPEND inputs "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/third_party/DebianSource.cmake" ${CMAKE_TOOLCHAIN_FILE})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
  set(facts "${CMAKE_SYSTEM_NAME} ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${flags}")
  foreach(input IN LISTS inputs)
    file(SHA256 "${input}" digest)
    string(APPEND facts " ${digest}")
  endforeach()
  string(SHA256 key "${facts}")
  string(SUBSTRING ${key} 0 12 key)
  set(${result} ${key} PARENT_SCOPE)
endfunction()

# Sets `result` to the folder in the cache where the recipe is installed, and builds it first if no clone has yet.
function(etwlens_third_party name flags result)
  string(JOIN " " flags "${flags}" ${hardening})
  etwlens_recipe_key(${name} "${flags}" key)
  set(prefix "${ETWLENS_CACHE}/${name}-${key}")
  set(${result} "${prefix}" PARENT_SCOPE)
  file(LOCK "${prefix}.lock" GUARD FUNCTION)
  if(EXISTS "${prefix}/complete")
    return()
  endif()

  message(STATUS "Building ${name} into ${prefix}. This happens once and takes a minute or two.")
  set(work "${prefix}/work")
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set(CMAKE_CXX_COMPILER g++)  # clang 22 refuses Boost 1.74's asio timers
  endif()
  file(REMOVE_RECURSE "${prefix}")
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -G Ninja -S "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/third_party/${name}" -B "${work}"
            --no-warn-unused-cli "-DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}"
            "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DCMAKE_INSTALL_PREFIX=${prefix}" -DCMAKE_INSTALL_LIBDIR=lib
            "-DCMAKE_C_FLAGS=${flags}" "-DCMAKE_CXX_FLAGS=${flags}"
    OUTPUT_FILE "${prefix}.log" RESULT_VARIABLE failure)
  if(NOT failure)
    execute_process(COMMAND "${CMAKE_COMMAND}" --build "${work}" --target install
                    OUTPUT_FILE "${prefix}.log" RESULT_VARIABLE failure)
  endif()
  if(failure)
    message(FATAL_ERROR "Building ${name} failed. See ${prefix}.log.")
  endif()
  file(REMOVE_RECURSE "${work}" "${prefix}.log")
  file(TOUCH "${prefix}/complete")
endfunction()
