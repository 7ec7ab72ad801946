#include "zone_watch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/cluster/recovery.hpp"

namespace detent::engine {
namespace {

constexpr std::chrono::seconds look_period{1};

}  // namespace

void ZoneWatch::look(store::Transaction& transaction) {
  if (clock_.steady() < next_look_) return;
  seen_ = store::compare_zones(transaction);
  next_look_ = clock_.steady() + look_period;
}

bool ZoneWatch::act() {
  if (std::exchange(warned_of_, seen_.behind) != seen_.behind && !seen_.behind.empty()) {
    listeners_.log(
        LogLevel::warning,
        fmt::format("the store has later rules for {} than this machine, and those apply; update tzdata here",
                    fmt::join(seen_.behind, ", ")));
  }
  const bool must_recheck = !std::ranges::includes(rechecked_, seen_.of_invalid_triggers);
  if (must_recheck) store_.write(node_, store::recheck_invalid);
  rechecked_ = seen_.of_invalid_triggers;
  if (!seen_.has_news) return must_recheck;
  store::ZoneChange change;
  store_.write(node_, [&](store::Transaction& transaction) { change = store::adopt_zones(transaction); });
  seen_.has_news = false;
  if (!change.zones.empty()) {
    listeners_.log(LogLevel::info, fmt::format("tzdata has new rules for {}; next times moved: {}",
                                               fmt::join(change.zones, ", "), change.moved));
  }
  return true;
}

}  // namespace detent::engine
