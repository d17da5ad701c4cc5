# The program `fuzzer`: the targets in tests/fuzz/, and as little of the product as they need.
add_compile_options(-fsanitize=fuzzer-no-link -ffunction-sections -Wno-deprecated-declarations)

function(etwlens_fuzzer_part name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PUBLIC deps::fmt deps::zydis deps::pugixml deps::zlib deps::mspack
                                       deps::sqlite deps::zstd)
  etwlens_precompile(${name})
endfunction()

etwlens_sources(decoder decoder)
etwlens_sources(storage storage)
etwlens_sources(tests/fuzz targets)
list(FILTER storage EXCLUDE REGEX "/storage/(check|live|queries/(export|rules|symbols))/")

# Where the targets spend their time. All else is left unoptimised, and compiles in half the time.
set(hot_folders "base|etl|events(/payload|/sources)?|ipt/[a-z]+|pe|pdb|symbols|dump|unwind|heap")
set(hot "/(decoder/(${hot_folders})|storage/chunks)/unit\\.cpp$")
set(optimised ${decoder} ${storage})
set(plain ${decoder} ${storage})
list(FILTER optimised INCLUDE REGEX "${hot}")
list(FILTER plain EXCLUDE REGEX "${hot}")

set(routing arguments binding checking json_input paging request schema spelling target)
list(TRANSFORM routing REPLACE ".+" "#include \"api/routing/\\0.cpp\"\n")
list(JOIN routing "" routing)
file(CONFIGURE OUTPUT routing.cpp CONTENT "${routing}")

etwlens_fuzzer_part(fuzzer_optimised ${optimised})
etwlens_fuzzer_part(fuzzer_plain ${plain} "${PROJECT_BINARY_DIR}/routing.cpp" api/printable.cpp ${targets}
                    tests/decoder/ipt/random_program.cpp tests/support/made_up_dumps.cpp tests/support/temp_folder.cpp)
target_compile_options(fuzzer_plain PRIVATE ${unoptimised})

# The linker keeps the first copy of an inline function. What no target reaches may call what was left out.
add_executable(fuzzer)
target_link_libraries(fuzzer PRIVATE fuzzer_optimised fuzzer_plain)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer -Wl,--gc-sections)
