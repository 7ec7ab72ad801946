#pragma once

#include "engine/listeners.hpp"
#include "store/job_store.hpp"

namespace detent::engine {

/// Logs what other nodes' loads have removed. Not thread-safe.
class LoadLog {
 public:
  LoadLog(const Listeners& listeners, const std::string& node);

  /// Called in each poll's read, and then once more outside it. The first poll comes before any claim.
  void look(store::Transaction& transaction);
  void act();

 private:
  const Listeners& listeners_;
  std::string own_name_;
  std::optional<store::Id> seen_announcement_;
  std::map<std::string, std::int64_t> seen_revisions_;
  std::vector<std::string> unlogged_;
};

}  // namespace detent::engine
