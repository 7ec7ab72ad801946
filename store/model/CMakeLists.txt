detent_library(model cycles.cpp definitions.cpp encoding.cpp fields.cpp fingerprint.cpp records.cpp timer_names.cpp
               validation.cpp variables.cpp)
target_link_libraries(detent_model PUBLIC detent::misfire
                                   PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
