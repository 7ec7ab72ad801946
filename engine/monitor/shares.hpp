#pragma once

#include "store/firing/entry.hpp"

namespace detent::engine {

/// Deals due times out among the nodes that take a task, so that they do not all ask for the same ones.
struct Shares {
  std::size_t rank = 0;  ///< This node's place among them.
  std::size_t nodes = 1;

  /// How long this node leaves a trigger's time to the node whose share it is.
  Duration head_start(const store::Entry& entry) const {
    // Shares are ranges of ids, which are cheap to read together, and they change hands from one time to the
    // next.
    const auto time = static_cast<std::uint64_t>(entry.time.value_or(Instant()).time_since_epoch().count());
    const auto share =
        static_cast<std::uint64_t>(entry.id / 256 + entry.task) + (time * 0x9e3779b97f4a7c15U >> 40);
    return std::chrono::milliseconds(share % nodes == rank ? 0 : 50);
  }
  bool operator==(const Shares&) const = default;
};

}  // namespace detent::engine
