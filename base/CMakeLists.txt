detent_library(base close_on_fork.cpp file_lock.cpp machine.cpp open_files.cpp text.cpp timed_wait.cpp utf8.cpp)
target_link_libraries(detent_base PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
