#pragma once

#include <functional>
#include <memory>

// Breaking the store under test from inside a process. Each store has its own definitions of these.

namespace detent::test {

enum class StoreOperation { write, commit, other };
enum class StoreFault { none, full, io_error };

/// For as long as the result lives, `hook` is asked about each operation of this thread on the store. The
/// store must be closed before it goes.
std::shared_ptr<void> intercept_store(const std::function<StoreFault(StoreOperation)>& hook);

/// If not, a node whose journal is lost counts as alive until its lease ends, on the server's real clock.
extern const bool knows_dead_without_journal;

}  // namespace detent::test
