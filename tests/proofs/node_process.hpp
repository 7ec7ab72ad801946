#pragma once

#include <detent/scheduler.hpp>

#include "ledger.hpp"
#include "store_faults.hpp"

namespace detent::test {

/// A real scheduler in a forked process, on a manual clock that the parent moves. Its class `work` succeeds,
/// fails or takes a while, by chance of the seed. The parent must have no store open when it makes one.
class NodeProcess {
 public:
  static constexpr int threads = 3;

  /// What its store does after `countdown` more operations. A `slow` one takes steady time over each commit.
  enum class Fault { none, kill, full, io_error, slow };

  NodeProcess(const std::string& database, const std::string& name, Ledger& ledger, std::uint32_t seed,
              bool plans_ahead);
  /// kill -9.
  ~NodeProcess();
  NodeProcess(const NodeProcess&) = delete;
  NodeProcess& operator=(const NodeProcess&) = delete;

  enum class Reply : char { died, done, store_failed };
  /// Does all that is due at `wall`, after `uptime` of steady time in all.
  Reply run_due(Instant wall, Duration uptime) { return ask({Order::Kind::run_due, wall, uptime}); }
  Reply shut_down(Instant wall, Duration uptime) { return ask({Order::Kind::shut_down, wall, uptime}); }
  void plan(Fault fault, int countdown = 0) { ask({Order::Kind::plan, {}, {}, fault, countdown}); }

  int pid() const { return pid_; }

 private:
  struct Order {
    enum class Kind { run_due, shut_down, plan } kind;
    Instant wall;
    Duration uptime;
    Fault fault = Fault::none;
    int countdown = 0;
  };

  Reply ask(const Order& order) const;
  [[noreturn]] void serve(const std::string& database, const std::string& name, std::uint32_t seed,
                          bool plans_ahead) noexcept;

  Ledger& ledger_;
  int socket_ = -1;
  int pid_ = -1;
};

}  // namespace detent::test
