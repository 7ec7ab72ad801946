find_package(CURL 7.87 REQUIRED)

detent_library(http call.cpp refusal_watch.cpp runner.cpp secrets.cpp small_file.cpp trust.cpp)
target_link_libraries(detent_http PUBLIC detent::detent PRIVATE CURL::libcurl fmt::fmt
                                  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
