add_subdirectory(xml)

detent_library(detent
  audience.cpp clock.cpp control.cpp explain.cpp file_watcher.cpp scheduler.cpp
  execution/command_plan.cpp execution/command_runner.cpp execution/execution.cpp execution/job_classes.cpp
  execution/job_executor.cpp execution/orphan_guard.cpp execution/spawn.cpp
  monitor/agenda.cpp monitor/exchange.cpp monitor/job_scheduler_monitor.cpp monitor/membership.cpp
  monitor/planner.cpp monitor/recall.cpp monitor/sweeper.cpp)
set_target_properties(detent_detent PROPERTIES OUTPUT_NAME detent)
target_link_libraries(detent_detent PUBLIC detent::store detent::xml Threads::Threads PRIVATE fmt::fmt)

if(DETENT_HTTP)
  add_subdirectory(http)
endif()
