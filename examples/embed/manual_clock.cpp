#include <detent/scheduler.hpp>

#include <iostream>

int main() {
  const auto clock = std::make_shared<detent::ManualClock>("2027-03-01T12:00:00Z");
  detent::Scheduler scheduler(":memory:", {.clock = clock});
  int payouts = 0;
  scheduler.schedule("payout", "0 0 18 LW * ?", [&](detent::JobContext&) { ++payouts; });
  scheduler.run_for(std::chrono::days(366));
  std::cout << payouts << " payouts\n";
}
