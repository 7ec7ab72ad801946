#pragma once

#include <detent/clock.hpp>

#include "agenda.hpp"
#include "engine/execution/execution.hpp"
#include "store/claims.hpp"

namespace detent::engine {

/// How many quick jobs have ended lately: a count that fades in about the time that a claim may fairly wait.
class Pace {
 public:
  static constexpr Duration quick = std::chrono::milliseconds(50);

  void add(Clock::Steady now) {
    count_ = at(now) + 1;
    since_ = now;
  }
  /// How many more are likely to end within `time`.
  std::int64_t expected(Clock::Steady now, Duration time) const {
    return count_ == 0 ? 0 : static_cast<std::int64_t>(at(now) * (time / (1.0 * quick)));
  }

 private:
  double at(Clock::Steady now) const;

  double count_ = 0;
  Clock::Steady since_;
};

/// How far a look at the agenda reaches.
struct Outlook {
  Instant now;
  Duration lead{};

  Instant reach(Agenda::Line line) const { return line == Agenda::Line::on_time ? now : now + lead; }
};

/// Chooses what a node claims: the earliest due entries that it has room to start soon. Not thread-safe.
class Planner final : public store::ChangeSink {
 public:
  struct Setup {
    int threads;
    std::int64_t most_direct;  ///< Commands and calls under way.
    /// If not, as on a manual clock, only what can start at once is claimed.
    bool may_guess;
    std::function<void(const Task&)> on_task;
    std::function<void(store::Id seq, store::ChangeKind why)> on_stop;
  };

  explicit Planner(Setup setup) : setup_(std::move(setup)) {}

  void set_abilities(store::Abilities abilities);
  /// This node is the `rank`th of `nodes` that take work. It leaves the others a head start on their shares.
  void set_share(std::size_t rank, std::size_t nodes);
  /// Reads what has changed in the store.
  void catch_up(store::Transaction& transaction);

  void set_time(Clock::Steady now) { now_ = now; }
  void set_unlaunched(std::size_t count) { unlaunched_ = static_cast<std::int64_t>(count); }
  /// Has the next `pick` ask again about the tasks that were busy on other nodes.
  void forget_elsewhere() { elsewhere_.clear(); }

  bool has_pick(Outlook outlook);
  /// `elsewhere` is asked, at most once, if it matters.
  using Elsewhere = std::function<std::unordered_map<store::Id, int>()>;
  std::vector<store::Pick> pick(Outlook outlook, const Elsewhere& elsewhere);
  /// One of these follows each `pick`.
  void claimed(const store::Claimed& claimed);
  void put_back();

  /// A claim has ended, or has been given back.
  void ended(const Execution& execution);

  /// How many of the task's runs may be under way here.
  int allowance(store::Id task) const;
  std::int64_t claims() const { return pool_claims_ + direct_claims_; }
  std::size_t size() const { return agenda_.size(); }
  /// When such a look will first reach something that this one did not.
  std::optional<Instant> next_look(Outlook last);
  /// The earliest time of those that do not wait for their own task.
  std::optional<Instant> earliest();
  /// Whether something that is due by then waits for room.
  bool is_behind(Instant by) { return agenda_.has_parked() || (earliest() && earliest() <= by); }

 private:
  struct TaskState {
    store::TaskPtr row;
    bool is_mine = false;  ///< This node can run it.
    std::int64_t claims = 0;
    Pace pace;
  };

  void forget_all() override;
  void placement_is(store::Placement placement) override;
  void task_is(store::TaskPtr row) override;
  void entry_is(const store::Entry& entry) override;
  void stop(store::Id seq, store::ChangeKind why) override { setup_.on_stop(seq, why); }

  void judge(TaskState& task);
  std::pair<Agenda::Line, Duration> place(const store::Entry& entry, const Task& task) const;
  // How many more claims can be made that are due `ahead` from now.
  std::int64_t task_room(store::Id id, Duration ahead) const;
  std::int64_t pool_room(Duration ahead) const;
  std::int64_t runner_room() const;
  std::int64_t room(store::Id id, Duration ahead) const;
  std::optional<std::pair<Agenda::Line, store::Pick::Action>> find_pick(Outlook outlook,
                                                                        const Elsewhere* elsewhere);
  void count_claim(store::Id task, bool needs_thread, std::int64_t change);

  const Setup setup_;
  store::Abilities abilities_;
  store::Placement placement_;
  std::size_t rank_ = 0;
  std::size_t nodes_ = 1;

  std::optional<store::Id> seen_;
  std::unordered_map<store::Id, TaskState> tasks_;
  std::vector<store::Id>
      tasks_to_read_;  ///< They have become this node's, and their entries are not here yet.
  bool must_rearrange_ = false;
  Agenda agenda_;

  Clock::Steady now_;
  std::unordered_map<store::Id, int> elsewhere_;
  bool has_asked_elsewhere_ = false;
  std::int64_t pool_claims_ = 0;
  std::int64_t direct_claims_ = 0;
  std::int64_t unlaunched_ = 0;
  Pace pool_pace_;
  struct Picked {
    Agenda::Item item;
    bool holds_room;
    bool needs_thread;
  };
  std::vector<Picked> picked_;
};

}  // namespace detent::engine
