# One target deps::NAME for each library, whichever way it was obtained.
include(cmake/ThirdParty.cmake)
include(cmake/third_party/cpprest/definitions.cmake)

function(etwlens_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINK;INCLUDE;DEFINE")
  add_library(deps::${name} INTERFACE IMPORTED)
  target_link_libraries(deps::${name} INTERFACE ${arg_LINK})
  target_include_directories(deps::${name} INTERFACE ${arg_INCLUDE})
  target_compile_definitions(deps::${name} INTERFACE ${arg_DEFINE})
endfunction()

find_package(Threads REQUIRED)

if(MSVC)
  include(cmake/Vcpkg.cmake)
else()
  include(cmake/Debian.cmake)
endif()

if(WIN32)
  etwlens_dependency(system LINK advapi32 bcrypt ole32 psapi shell32)
  set(network_libraries winhttp bcrypt crypt32 ws2_32 mswsock ole32)
else()
  etwlens_dependency(system)
  set(network_libraries ssl crypto)
endif()

set(cpprest_library "${cpprest}/lib/${CMAKE_STATIC_LIBRARY_PREFIX}cpprest${CMAKE_STATIC_LIBRARY_SUFFIX}")
etwlens_dependency(cpprest LINK "${cpprest_library}" ${network_libraries} Threads::Threads
                   INCLUDE "${cpprest}/include" DEFINE ${CPPREST_DEFINITIONS} _TURN_OFF_PLATFORM_STRING)
