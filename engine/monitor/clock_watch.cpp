#include "clock_watch.hpp"

#include "store/firing/clock_step.hpp"

namespace detent::engine {

void ClockWatch::check(Instant now) {
  if (now + store::small_step_back >= latest_) return note(now);
  std::size_t triggers = 0;
  store_.write(node_, [&](store::Transaction& transaction) { triggers = store::rewind(transaction); });
  latest_ = now;
  if (triggers == 0) return;
  listeners_.log(LogLevel::warning,
                 "the clock has gone back; firing goes on from now, and no time on record will run again");
}

}  // namespace detent::engine
