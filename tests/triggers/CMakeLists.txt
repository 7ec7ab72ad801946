detent_test(triggers
  SOURCES calendar_test.cpp cron_test.cpp property_test.cpp schedule_test.cpp text_test.cpp time_test.cpp
          timeline_test.cpp zone_test.cpp
  LIBRARIES detent::triggers)
target_include_directories(triggers_test PRIVATE ${PROJECT_SOURCE_DIR})
