# What `cmake --install` lays out: on Windows one folder, elsewhere the usual ones. scripts/package packs the result.
if(WIN32)
  set(program_folder .)
  set(documents .)
else()
  set(program_folder bin)
  set(documents share/doc/etwlens)
  install(FILES packaging/etwlens.1 DESTINATION share/man/man1)
endif()

install(TARGETS etwlens DESTINATION ${program_folder})
# In the same places as in the source tree, so that the links between them hold.
install(FILES README.md LICENSE DESTINATION ${documents})
install(DIRECTORY docs fleet profiles DESTINATION ${documents})

set(notices "${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt")
install(CODE "
  set(OUTPUT [[${notices}]])
  set(CPPREST [[${cpprest}/licences/cpprest]])
  set(UPLOT [[${PROJECT_BINARY_DIR}/web/packages/node_modules/uplot]])
  set(MSPACK [[${mspack}]])
  set(WINDOWS_LIBRARIES [[${libraries}]])
  set(VCPKG [[${vcpkg}]])
  include([[${CMAKE_CURRENT_LIST_DIR}/Notices.cmake]])")
install(FILES "${notices}" DESTINATION ${documents})

if(MINGW)
  install(DIRECTORY "${mspack}/source" DESTINATION .)
  install(FILES packaging/windows/RELINKING.txt DESTINATION source)
endif()
