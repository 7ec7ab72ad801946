detent_library(store cycles.cpp definitions.cpp encoding.cpp identity.cpp records.cpp)
target_link_libraries(detent_store PUBLIC detent::misfire
                                   PRIVATE fmt::fmt SQLite::SQLite3 $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
