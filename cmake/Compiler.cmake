set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(ETWLENS_SANITIZE)
  add_compile_options(-fsanitize=${ETWLENS_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${ETWLENS_SANITIZE})
endif()

# For the product's code; tests are linted, but not held to these.
function(etwlens_warn target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                                           -Wno-missing-field-initializers -Werror)
endfunction()
