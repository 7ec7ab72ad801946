add_subdirectory(xml)

detent_library(detent
  callbacks.cpp clock.cpp control.cpp event_dispatcher.cpp explain.cpp file_watcher.cpp listeners.cpp scheduler.cpp
  execution/command_plan.cpp execution/command_runner.cpp execution/execution.cpp execution/gates.cpp
  execution/job_classes.cpp execution/job_executor.cpp execution/launchers.cpp execution/orphan_guard.cpp
  execution/spawn.cpp execution/takeovers.cpp
  execution/cgroup.cpp execution/process_table.cpp execution/stopper.cpp
  monitor/agenda.cpp monitor/agenda_updater.cpp monitor/capacity.cpp monitor/clock_watch.cpp monitor/exchange.cpp
  monitor/feed_dispatcher.cpp monitor/job_scheduler_monitor.cpp monitor/lease.cpp monitor/membership.cpp
  monitor/planner.cpp monitor/pruner.cpp monitor/revocation.cpp monitor/store_health.cpp
  monitor/load_log.cpp monitor/secret_watch.cpp monitor/zone_watch.cpp)
set_target_properties(detent_detent PROPERTIES OUTPUT_NAME detent)
target_link_libraries(detent_detent PUBLIC detent::store detent::xml Threads::Threads PRIVATE fmt::fmt)

if(DETENT_HTTP)
  add_subdirectory(http)
endif()
