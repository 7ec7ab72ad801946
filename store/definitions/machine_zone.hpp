#pragma once

#include "store/tables/transaction.hpp"

// The zone of a file's timers that name none.

namespace detent::store {

bool has_zoneless_timer(const Declaration& declaration);

/// The declaration's triggers as a machine in `zone` reads them: a `start` or `end` may have no offset.
class TriggersReadIn {
 public:
  TriggersReadIn(const Declaration& declaration, const std::string& zone);
  const std::vector<Trigger>& get() const { return reread_.empty() ? given_ : reread_; }

 private:
  const std::vector<Trigger>& given_;
  std::vector<Trigger> reread_;
};

/// For a service whose zone was never stored: the one in which loads left most of its timers, or nothing.
std::string infer_zone(Transaction& transaction, const Declaration& declaration);

struct ZoneMove {
  std::string from, to;
  bool is_inferred = false;  ///< If so, loads may have left timers in other zones than `from`.
};
/// Moves the stored timers that name no zone, but for those to which an operator has given one. `names` are
/// those of the declaration's triggers. Returns how many moved.
std::int64_t move_timers(Transaction& transaction, const Declaration& declaration,
                         std::span<const std::string> names, const ZoneMove& move);

/// Whether two zones, such as `UTC` and `Etc/UTC`, tell the same time for the next year.
bool zones_agree(const std::string& one, const std::string& other, Instant now);

}  // namespace detent::store
