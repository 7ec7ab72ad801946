#pragma once

#include "store/tables/transaction.hpp"

// How attempts end, and what follows from it: a retry, a follower, the next time of a fixed delay.

namespace detent::store {

/// How often `recover` runs an interrupted run again, so that a job which kills its node cannot do so for
/// ever.
inline constexpr int most_recoveries = 3;

/// Moves attempts, which have their outcomes, from `table` into history.
void end_attempts(Transaction& transaction, const Table& table, std::span<Attempt* const> attempts);
/// The same for attempts that no job of this node ended. They are added to the transaction's `ended`.
void end_unowned(Transaction& transaction, const Table& table, std::vector<Attempt> attempts);

Attempt as_cancelled(Transaction& transaction, RunRow run, std::string_view reason);

/// Gives up live attempts that have not started, for any node to take.
void release(Transaction& transaction, std::vector<RunRow> runs);

/// Cancels the queued runs that will now never start, of the triggers and tasks that this transaction has
/// made inactive.
void cancel_inactive(Transaction& transaction);

/// The attempt after `run`, ready to be queued.
RunRow next_attempt(Transaction& transaction, const RunRow& run);

}  // namespace detent::store
