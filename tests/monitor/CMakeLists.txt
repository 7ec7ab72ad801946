detent_test(monitor SOURCES gates_test.cpp lead_test.cpp planner_test.cpp priority_queue_test.cpp
            LIBRARIES detent::detent)
target_include_directories(monitor_test PRIVATE ${PROJECT_SOURCE_DIR})
