#include "clock_watch.hpp"

#include "store/firing/clock_step.hpp"

namespace detent::engine {

bool ClockWatch::check(Instant now) {
  if (now + store::small_step_back >= latest_) {
    note(now);
    return false;
  }
  std::size_t triggers = 0;
  store_.write(node_, [&](store::Transaction& transaction) { triggers = store::rewind(transaction); });
  if (triggers != 0) {
    listeners_.log(LogLevel::warning,
                   "the clock has gone back; firing goes on from now, and no time on record will run again");
  }
  return std::exchange(latest_, now) != Instant::max();
}

}  // namespace detent::engine
