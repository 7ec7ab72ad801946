if(TARGET detent_import)
  detent_test(import SOURCES crontab_test.cpp quartz_test.cpp LIBRARIES detent_import detent::xml)
endif()
