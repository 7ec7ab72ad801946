#pragma once

#include <atomic>

namespace detent::engine {

/// Keeps track of a scheduler's calls into the program that embeds it, since that code may in turn shut the
/// scheduler down or destroy it, and must not then wait for itself. Thread-safe.
class Callbacks {
 public:
  /// A `run` is a job, with the listeners that come before it. A `notice` is any other listener, or the log.
  enum class Kind { run, notice };

  /// Has this thread count as inside a call for as long as it lives.
  class Scope {
   public:
    Scope(const Callbacks& owner, Kind kind);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    friend Callbacks;
    const Callbacks& owner_;
    Kind kind_;
    const Scope* outer_;
  };

  /// Calls `notice`, unless `close` has been called.
  void notify(const auto& notice) const {
    const Scope scope(*this, Kind::notice);
    if (!is_closed_) notice();
  }
  /// Returns once no other thread is in a notice, and none will be.
  void close();

  /// How many calls of that kind this thread is inside.
  int depth(Kind kind) const;
  bool is_inside() const { return depth(Kind::run) + depth(Kind::notice) > 0; }

 private:
  mutable std::atomic<int> notices_ = 0;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace detent::engine
