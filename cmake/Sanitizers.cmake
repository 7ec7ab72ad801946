set(DETENT_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(DETENT_FUZZ "Build the libFuzzer targets, which needs clang" OFF)

if(DETENT_SANITIZE)
  # A finding ends the program, so that it fails the test.
  add_compile_options(-fsanitize=${DETENT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${DETENT_SANITIZE})
endif()

if(DETENT_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    message(FATAL_ERROR "DETENT_FUZZ needs clang: configure a new folder with -DCMAKE_CXX_COMPILER=clang++-22")
  endif()
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()
