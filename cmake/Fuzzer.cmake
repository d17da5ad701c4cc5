# The program `fuzzer`, of the targets in tests/fuzz/. It shares the layers' objects with the unit tests.
if(NOT ETWLENS_FUZZ)
  # Only so that clang-tidy knows how to parse them.
  etwlens_sources(tests/fuzz targets)
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${targets})
  target_link_libraries(fuzz_targets PRIVATE etwlens_api)
  return()
endif()

# Where the targets spend their time. All else is left unoptimised, and compiles in half the time.
set(hot decoder/traces decoder/programs storage/chunks)
list(TRANSFORM hot REPLACE ".+" "${PROJECT_BINARY_DIR}/units/\\0/unit.cpp")
set_source_files_properties(${hot} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

etwlens_sources(tests/fuzz targets)
add_executable(fuzzer EXCLUDE_FROM_ALL ${targets} tests/decoder/ipt/random_program.cpp)
target_link_libraries(fuzzer PRIVATE etwlens_api test_support)
foreach(target etwlens_decoder etwlens_storage etwlens_api fuzzer)
  target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link -ffunction-sections)
endforeach()
# libFuzzer reads the counters of all that is linked after each run.
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer -Wl,--gc-sections)
