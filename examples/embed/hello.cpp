#include <detent/scheduler.hpp>

#include <iostream>

int main() {
  detent::Scheduler scheduler("hello.db");
  scheduler.schedule("hello", "every 1m", [](detent::JobContext& job) {
    std::cout << "Hello, fire " << job.fire_count() << std::endl;
  });
  scheduler.run();
}
