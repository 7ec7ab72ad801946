add_library(detent_report STATIC json.cpp upcoming.cpp)
target_include_directories(detent_report PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(detent_report PUBLIC detent::detent nlohmann_json::nlohmann_json)
