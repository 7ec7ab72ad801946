#include "upgrade.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

#include <map>
#include <mutex>
#include <thread>

#include "base/file_lock.hpp"
#include "base/timed_wait.hpp"
#include "store/db/cells.hpp"
#include "store/schema/migrations.hpp"

namespace detent::store {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr auto look_period = 100ms;
constexpr auto retry_period = 1s;
/// How long an edit waits for locks. A node waits for ever.
constexpr auto lock_patience = 6s;
constexpr auto reminder_period = 30s;
constexpr auto progress_period = 1s;

/// The members of an older store that may be alive, each as a message names it.
struct Members {
  std::vector<std::string> alive;
  /// Their leases have expired, which just after an outage proves nothing.
  std::vector<std::string> silent;
};

Members older_members(const Database& database, Connection& connection) {
  const Liveness& liveness = database.liveness();
  const auto now = liveness.server_time(connection);
  Members members;
  connection.query(select_older_nodes(), {}, [&](Values row) {
    NodeInfo node;
    std::string journal;
    read_cells(row, std::tie(node.name, node.host, node.pid, journal, node.last_seen));
    if (liveness.is_dead(journal, false)) return;
    // One that is only suspended stops renewing its lease, but on this machine its lock still shows it.
    const auto path = liveness.journal_path(journal);
    const bool is_silent = now > node.last_seen + lease && !(path && probe_lock(*path) == FileLock::held);
    (is_silent ? members.silent : members.alive)
        .push_back(fmt::format("{} (pid {} on {})", node.name, node.pid, node.host));
  });
  return members;
}

/// Says what a migration is doing, each `progress_period` for as long as it lives.
class Ticker {
 public:
  Ticker(const UpgradeLog& log, std::size_t steps)
      : thread_([this, &log, steps](const std::stop_token& stop) {
          const auto start = steady_clock::now();
          while (sleep_unless_stopped(stop, progress_period)) {
            const std::scoped_lock lock(mutex_);
            log(fmt::format(
                "migrating: step {} of {}, {}; {} so far", step_, steps, what_,
                format_duration(std::chrono::round<std::chrono::seconds>(steady_clock::now() - start))));
          }
        }) {}

  void begin_step(std::string_view what) {
    const std::scoped_lock lock(mutex_);
    ++step_;
    what_ = what;
  }

 private:
  std::mutex mutex_;
  std::size_t step_ = 0;
  std::string_view what_;
  std::jthread thread_;
};

class Upgrader {
 public:
  Upgrader(const Database& database, Connection& connection, OlderNodes older_nodes, const UpgradeLog& log)
      : database_(database), connection_(connection), may_wait_(older_nodes == OlderNodes::wait), log_(log) {}

  Upgrade run() {
    for (;; std::this_thread::sleep_for(look_period)) {
      try {
        // First without the write lock, which the older nodes need.
        if (const OpenTransaction look(connection_, Connection::Access::read); !is_clear()) continue;
        OpenTransaction open(connection_, Connection::Access::maintenance);
        if (!is_clear()) continue;
        const auto format = database_.format(connection_);
        if (format != current_format) migrate(format.value_or(0));
        return {std::move(open), format != current_format};
      } catch (const Locked& error) {
        if (!may_wait_ && steady_clock::now() - started_ > lock_patience) throw;
        remind(fmt::format("{}; waiting to migrate it until others, such as a backup, let go", error.what()));
        std::this_thread::sleep_for(retry_period);
      } catch (const StoreError& error) {
        // Another process's migration may have renamed what this was about to read.
        if (!is_awaiting_nodes_ && !std::exchange(has_tried_again_, true) &&
            database_.format(connection_) == current_format)
          continue;
        if (!is_awaiting_nodes_ || !may_wait_) throw;
        remind(fmt::format("{}; still waiting to migrate it", error.what()));
        watching_since_ = steady_clock::now();
      }
    }
  }

 private:
  /// Whether no older node is in the way.
  bool is_clear() {
    const auto format = database_.format(connection_);
    Members members = format == current_format ? Members() : older_members(database_, connection_);
    const auto refusal = [&](std::string_view advice) {
      return fmt::format("{} has format {}, and {} of an older Detent may be running on it: {}. {}",
                         database_.location(), format.value_or(0), counted(std::ssize(members.alive), "node"),
                         fmt::join(members.alive, ", "), advice);
    };
    if (!members.alive.empty() && !may_wait_)
      throw StoreError(
          refusal("This change would migrate it, so stop them first, or use that release for it"));
    // A silent node gets one whole lease, while this connection works, to be heard from.
    if (steady_clock::now() - watching_since_ < lease) members.alive.append_range(members.silent);
    is_awaiting_nodes_ = !members.alive.empty();
    if (is_awaiting_nodes_) remind(refusal("Waiting for them to exit before migrating it"));
    return !is_awaiting_nodes_;
  }

  void remind(const std::string& message) {
    const auto [said, is_new] = said_at_.try_emplace(message);
    if (!is_new && steady_clock::now() - said->second < reminder_period) return;
    said->second = steady_clock::now();
    log_(message);
  }

  void migrate(std::int64_t format) {
    const auto count = [&](const std::string& table) {
      return connection_.integer("SELECT count(*) FROM " + table).value_or(0);
    };
    remind(fmt::format("migrating {} from format {} to {}, with {} and {}", database_.location(), format,
                       current_format, counted(count("detent_triggers"), "trigger"),
                       counted(count("detent_past"), "past run")));
    const auto steps = migration_from(format);
    Ticker ticker(log_, steps.size());
    for (const MigrationStep& step : steps) {
      ticker.begin_step(step.what);
      step.apply(connection_, database_.dialect());
    }
  }

  const Database& database_;
  Connection& connection_;
  bool may_wait_;
  const UpgradeLog& log_;
  bool is_awaiting_nodes_ = false;
  bool has_tried_again_ = false;
  const steady_clock::time_point started_ = steady_clock::now();
  steady_clock::time_point watching_since_ = started_;
  std::map<std::string, steady_clock::time_point> said_at_;
};

}  // namespace

Upgrade begin_upgrade(const Database& database, Connection& connection, OlderNodes older_nodes,
                      const UpgradeLog& log) {
  return Upgrader(database, connection, older_nodes, log).run();
}

}  // namespace detent::store
