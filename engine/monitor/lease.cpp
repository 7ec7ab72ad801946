#include "lease.hpp"

#include "base/timed_wait.hpp"
#include "engine/threads.hpp"

namespace detent::engine {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr auto renewal_period = 2s;

}  // namespace

Lease::Lease(store::Database& database, store::Id node, StoreClock& clock, BootClock::time_point joined,
             OnRenewal on_renewal)
    : database_(database),
      node_(node),
      clock_(clock),
      on_renewal_(std::move(on_renewal)),
      valid_until_(joined + trusted_for) {
  on_renewal_(joined);
  thread_ = named_thread("detent-lease", [this](const std::stop_token& stop) { keep(stop); });
}

bool Lease::may_judge_others() const {
  return is_valid() && steady_clock::now() - store::lease >= unbroken_since_.load();
}

void Lease::keep(const std::stop_token& stop) {
  std::unique_ptr<store::Connection> connection;
  while (!stop.stop_requested()) {
    try {
      if (!connection) connection = database_.connect();
      const auto asked = BootClock::now();
      const auto server_time = store::renew_lease(*connection, database_, node_);
      if (!server_time) return;
      clock_.follow(*server_time, BootClock::now() - asked);
      if (!is_valid() || unbroken_since_.load() == Clock::Steady::max())
        unbroken_since_ = steady_clock::now();
      on_renewal_(asked);
      valid_until_ = asked + trusted_for;
    } catch (const StoreError&) {
      connection.reset();
      unbroken_since_ = Clock::Steady::max();
    }
    sleep_unless_stopped(stop, connection ? Duration(renewal_period) : 500ms);
  }
}

}  // namespace detent::engine
