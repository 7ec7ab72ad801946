#pragma once

#include <random>

#include "model.hpp"
#include "node_process.hpp"
#include "support/store_under_test.hpp"

namespace detent::test {

/// Has the journals of a store on a server kept in a folder of the test's, while it lives.
class JournalsIn {
 public:
  explicit JournalsIn(const Scratch& folder) { setenv("TMPDIR", folder.path().c_str(), 1); }
  ~JournalsIn() { setenv("TMPDIR", before_.c_str(), 1); }

 private:
  std::filesystem::path before_ = std::filesystem::temp_directory_path();
};

/// One seed's story: operators, time and mishaps at random, with the model's checks after each step.
class Simulation {
 public:
  /// Nodes that plan ahead work as they do on a real clock: with a lead, by pace, and in shares.
  Simulation(std::uint32_t seed, bool plans_ahead) : seed_(seed), plans_ahead_(plans_ahead), random_(seed) {
    open();
  }

  void run(int steps);

  const std::string& story() const { return story_; }
  const Model& model() const { return model_; }

 private:
  using Fault = NodeProcess::Fault;
  using Reply = NodeProcess::Reply;
  static constexpr int tasks = 3;
  static constexpr int triggers = 6;

  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  bool one_in(int count) { return below(count) == 0; }
  template <class T, std::size_t size>
  T any(const std::array<T, size>& choices) {
    return choices[random_() % size];
  }
  void tell(const std::string& line) { story_ += show(now_) + " " + line + "\n"; }
  void sql(const std::string& statement);

  /// The operator's handle is a scheduler that is never started, since that can be given a clock.
  void open() { operator_.emplace(store_.location(), Options{.clock = clock_}); }
  void set_time(Instant now);
  void elapse(Duration span);
  void observe();
  void step(void (Simulation::*action)());
  bool run_nodes();
  bool calm_down();

  // Time, nodes and mishaps: simulation.cpp.
  void approach_time();
  void pass_moment();
  void pass_time();
  void step_clock();
  void start_node();
  void end_node();
  void slow_disk();
  void break_disk();
  void mend_disks();
  void lose_power();
  void sweep_history();

  // What operators do: simulation_acts.cpp.
  void add_task(int index);
  void correct_task();
  void put_calendar();
  void put_trigger();
  void retouch_trigger();
  void rearm();
  void reload();
  void set_state();
  void set_hold();
  void skip();
  void backfill();
  void touch_run();
  void fire_many();

  static std::string name_of(int index) { return "t" + std::to_string(index); }
  /// The name of a trigger that has not been removed, or nothing.
  std::string any_trigger();
  Plan any_plan(int index);
  Duration any_jitter();
  std::optional<Instant> any_end_of_pause();
  Trigger trigger_of(int index, const Plan& plan) const;

  const std::uint32_t seed_;
  const bool plans_ahead_;
  std::mt19937 random_;
  std::string story_;
  // In the past, since an SQL edit is dated by the real clock unless that is ahead of the store's.
  Instant now_ = parse_instant("2020-03-01T12:00:00Z", Zone::utc());
  Instant latest_;  ///< The clock is behind itself until it gets here.
  Duration uptime_{};
  std::shared_ptr<ManualClock> clock_ = std::make_shared<ManualClock>(now_);
  StoreUnderTest store_;
  JournalsIn journals_{store_.scratch()};
  std::unique_ptr<Ledger, Ledger::Unmap> ledger_ = Ledger::make();
  Model model_{*ledger_, now_, uptime_, plans_ahead_};
  std::optional<Scheduler> operator_;
  std::array<std::optional<NodeProcess>, 3> nodes_;
  std::set<int> declared_;
  std::set<int> dropped_;
  std::map<int, Plan> last_declared_;
  std::map<int, Instant> last_at_;
  int editions_ = 0;
};

}  // namespace detent::test
