if(NOT TARGET detent::postgres)
  return()
endif()

find_package(PostgreSQL REQUIRED)
file(GLOB debian_folders /usr/lib/postgresql/*/bin)
find_program(POSTGRES_INITDB initdb HINTS ${debian_folders} REQUIRED)
cmake_path(GET POSTGRES_INITDB PARENT_PATH postgres_programs)

add_library(postgres_server STATIC ../support/postgres_server.cpp)
target_link_libraries(postgres_server PUBLIC test_main detent::detent detent::postgres PRIVATE PostgreSQL::PostgreSQL)
target_compile_definitions(postgres_server PRIVATE POSTGRES_PROGRAMS="${postgres_programs}")
target_compile_options(postgres_server PRIVATE -O0)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
detent_test(postgres SOURCES ${sources} ../support/postgres_under_test.cpp LIBRARIES conformance postgres_server)
target_include_directories(postgres_test PRIVATE ${PROJECT_SOURCE_DIR})
