#pragma once

#include "cells.hpp"

namespace detent::store {

/// The one row of detent_store. Ids come from here, and are never used again.
struct Counters {
  Id task = 0;
  Id trigger = 0;
  Id record = 0;
  Id announcement = 0;
  /// Differs after any change to a task or a calendar, which sessions cache.
  std::int64_t definitions_version = 0;

  static constexpr std::string_view columns = "last_task, last_trigger, last_record, last_change, catalog";
  auto cells() { return std::tie(task, trigger, record, announcement, definitions_version); }
  bool operator==(const Counters&) const = default;
};

}  // namespace detent::store
