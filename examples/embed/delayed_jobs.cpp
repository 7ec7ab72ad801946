#include <detent/scheduler.hpp>

#include <iostream>

using namespace std::chrono_literals;

detent::Trigger cancellation(const std::string& order, detent::Instant when) {
  return {.name = "cancel-" + order,
          .task = "cancel-order",
          .schedule = "at " + detent::format_instant(when, detent::Zone::utc()),
          .params = {{"order", order}}};
}

int main() {
  detent::Scheduler scheduler("orders.db");
  scheduler.register_function("CancelOrder", [&](detent::JobContext& job) {
    std::cout << "order " << job.param("order") << " was not paid in time\n";
    scheduler.stop();
  });
  scheduler.add(detent::Task{
      .name = "cancel-order", .class_name = "CancelOrder", .concurrency = detent::Task::unlimited});
  scheduler.start();

  scheduler.add(cancellation("42", scheduler.now() + 30min));
  if (scheduler.remove(detent::Target::trigger("cancel-42")).in_time) std::cout << "order 42 was paid\n";

  scheduler.add(cancellation("43", scheduler.now() + 100ms));
  scheduler.wait();
}
