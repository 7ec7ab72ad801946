#pragma once

#include "transaction.hpp"

// A trigger's records are chained by `previous`, in place of an index.

namespace detent::store {

/// Walks a trigger's records in detent_past, newest first, a page at a time.
class Chain {
 public:
  Chain(Transaction& transaction, Id trigger);
  /// Empty at the end.
  std::vector<Id> next_page();

 private:
  Transaction& transaction_;
  /// Rising. A record that is not past yet cuts the chain, and starts another piece.
  std::vector<Id> heads_;
};

/// Calls `visit` with each of a trigger's records: those under way, then the past from the newest, until it
/// returns false. Outputs are left out.
void visit_records(Transaction& transaction, Id trigger, const std::function<bool(const RunRow&)>& visit);

/// All that is on record of a trigger, oldest first, without outputs. That includes failures beyond the
/// chain's end.
std::vector<RunRow> records_of(Transaction& transaction, Id trigger);

/// A time by which the record had been made. Those before it that ran were for no later time.
Instant made_by(const RunRow& run);
/// Given a trigger's records, the time from which they are whole. Nothing, if none has been pruned.
std::optional<Instant> whole_since(std::span<const RunRow> records);

/// Keeps one of each record. They must be sorted by seq, in either direction.
void drop_repeats(std::vector<RunRow>& records);

}  // namespace detent::store
