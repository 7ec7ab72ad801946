#include "store_health.hpp"

#include <fmt/format.h>

namespace detent::engine {

void StoreHealth::fail(std::string error) {
  if (!failing_since_) {
    listeners_.log(LogLevel::error, error + "; holding results, and trying again");
    failing_since_ = std::chrono::steady_clock::now();
  }
  const std::scoped_lock lock(mutex_);
  error_ = std::move(error);
}

void StoreHealth::recover() {
  if (!std::exchange(failing_since_, std::nullopt)) return;
  listeners_.log(LogLevel::info, "the store works again");
  const std::scoped_lock lock(mutex_);
  error_.clear();
}

void StoreHealth::watch_log(store::JobStore& store) {
  constexpr std::int64_t too_much = 64 << 20;
  const std::int64_t bytes = store.pinned_log_bytes(too_much).value_or(warned_of_bytes_);
  if (bytes == 0) warned_of_bytes_ = 0;
  if (bytes <= 2 * warned_of_bytes_) return;
  warned_of_bytes_ = bytes;
  listeners_.log(
      LogLevel::warning,
      fmt::format("{}-wal has grown to {} MiB, and will grow until the disk is full: a reader, such as a "
                  "sqlite3 shell, has left a transaction or a query open. End it",
                  store.database().location(), bytes >> 20));
}

std::string StoreHealth::error() const {
  const std::scoped_lock lock(mutex_);
  return error_;
}

}  // namespace detent::engine
