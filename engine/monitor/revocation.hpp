#pragma once

#include "engine/execution/job_executor.hpp"
#include "store/tables/effects.hpp"

// Taking back claims, and stopping jobs, that an edit has overtaken.

namespace detent::engine {

/// Returns the claims that it took back for a pause, a removal or a cancel.
std::vector<store::Id> revoke(JobExecutor& executor, const store::Revocations& revocations, Instant now);

/// Ends an attempt as cancelled, whether or not it has started. `why` is `cancel` or `replace`.
void stop_attempt(JobExecutor& executor, store::Id seq, store::Topic why);

}  // namespace detent::engine
