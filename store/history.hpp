#pragma once

#include "transaction.hpp"

namespace detent::store {

/// The attempts of one run that are on record, in order.
std::vector<RunRow> attempts_of(Transaction& transaction, RunId run);

/// Walks a trigger's records in detent_past, newest first, a page at a time.
class Chain {
 public:
  Chain(Transaction& transaction, Id trigger);
  /// Empty at the end.
  std::vector<Id> next_page();

 private:
  Transaction& transaction_;
  std::vector<Id>
      heads_;  ///< Rising. A record that is not past yet cuts the chain, and starts another piece.
};

/// Calls `visit` with each of a trigger's records: those under way, then the past from the newest, until it
/// returns false. Outputs are left out.
void visit_records(Transaction& transaction, Id trigger, const std::function<bool(const RunRow&)>& visit);

std::vector<Run> list_runs(Transaction& transaction, const RunQuery& query);

}  // namespace detent::store
