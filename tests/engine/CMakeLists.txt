# The conformance suite: what must hold on every store. It is compiled once, and linked for each.
file(GLOB conformance_sources CONFIGURE_DEPENDS *_test.cpp)
add_library(conformance OBJECT ${conformance_sources})
target_link_libraries(conformance PUBLIC test_main detent::detent)
target_include_directories(conformance PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(conformance PRIVATE -O0)

detent_test(engine SOURCES ../support/sqlite_under_test.cpp LIBRARIES conformance SQLite3::SQLite3)
