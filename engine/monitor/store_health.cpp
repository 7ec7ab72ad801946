#include "store_health.hpp"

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

std::string StoreHealth::error() const {
  const std::scoped_lock lock(mutex_);
  return error_;
}

}  // namespace detent::engine
