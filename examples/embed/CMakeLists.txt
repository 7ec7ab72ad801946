# Programs that embed the scheduler. With Detent installed:
#
#   cmake -S . -B build && cmake --build build && build/hello
#
# Without, add -DDETENT_SOURCE=<a checkout> or -DDETENT_GIT=<a git URL>.
cmake_minimum_required(VERSION 4.4)
project(embed LANGUAGES C CXX)

if(DETENT_SOURCE)
  add_subdirectory(${DETENT_SOURCE} detent)
elseif(DETENT_GIT)
  include(FetchContent)
  FetchContent_Declare(detent GIT_REPOSITORY ${DETENT_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(detent)
elseif(NOT TARGET detent::detent)
  find_package(detent REQUIRED)
endif()

foreach(program hello service delayed_jobs manual_clock until_stopped)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE detent::detent)
endforeach()
