# Job classes in a shared library. With Detent installed:
#
#   cmake -S . -B build && cmake --build build
#   detent run tasks.xml --plugin build/libgreeter.so
cmake_minimum_required(VERSION 4.4)
project(greeter LANGUAGES C CXX)

find_package(detent REQUIRED)

add_library(greeter MODULE greeter.cpp)
target_link_libraries(greeter PRIVATE detent::detent)
