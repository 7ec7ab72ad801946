detent_library(misfire src/misfire.cpp)
target_link_libraries(detent_misfire PUBLIC detent::triggers)
