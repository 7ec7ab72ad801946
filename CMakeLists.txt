cmake_minimum_required(VERSION 4.4)
project(detent VERSION 0.2.0 LANGUAGES C CXX DESCRIPTION "A durable job scheduler")

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Detent needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

option(BUILD_TESTING "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DETENT_PROGRAM "Build the detent program" ${PROJECT_IS_TOP_LEVEL})
option(DETENT_HTTP "Build detent::http, which needs libcurl" ${DETENT_PROGRAM})
option(DETENT_POSTGRES "Build detent::postgres, which needs libpq" ${DETENT_PROGRAM})
option(DETENT_INSTALL "Install the library and the program" ${PROJECT_IS_TOP_LEVEL})
option(DETENT_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(PROJECT_IS_TOP_LEVEL AND CMAKE_BUILD_TYPE STREQUAL Release)
  # For a shorter build.
  string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  option(CMAKE_UNITY_BUILD "Compile several sources at a time" ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 20)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ${PROJECT_IS_TOP_LEVEL})

# Designated initialisers leave most members at their defaults.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${DETENT_WERROR}>:-Werror>)

# Position-independent code would otherwise keep GCC from inlining any function that is not file-local.
add_compile_options(-fno-semantic-interposition)

# In a unity build GCC takes each source for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

include(GNUInstallDirs)
include(cmake/Library.cmake)
include(cmake/Sanitizers.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(date REQUIRED)
find_package(SQLite3 3.38 REQUIRED)
find_package(LibXml2 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(base)
add_subdirectory(triggers)
add_subdirectory(misfire)
add_subdirectory(store)
add_subdirectory(engine)
if(DETENT_INSTALL)
  include(cmake/Export.cmake)
endif()

if(DETENT_PROGRAM)
  add_subdirectory(tools)
endif()

if(BUILD_TESTING AND PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_subdirectory(tests)
endif()
