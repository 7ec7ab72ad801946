if(TARGET detent_import)
  find_package(ICU REQUIRED COMPONENTS i18n uc)
  detent_test(import SOURCES crons_test.cpp crontab_test.cpp quartz_test.cpp
                     LIBRARIES detent_import detent::xml ICU::i18n ICU::uc)
endif()
