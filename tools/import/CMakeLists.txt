# ICU knows the zone names of Windows and Java. libxml2 already depends on it.
find_package(ICU REQUIRED COMPONENTS i18n uc)

add_library(detent_import STATIC
  cron_expression.cpp crontab.cpp crontab_command.cpp crontab_times.cpp import.cpp other_formats.cpp plan.cpp
  quartz.cpp quartz_cron.cpp quartz_trigger.cpp quartz_zone.cpp readings.cpp task_name.cpp writer.cpp)
target_include_directories(detent_import PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/.. ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(detent_import PRIVATE detent::xml fmt::fmt LibXml2::LibXml2 ICU::i18n ICU::uc)
