#include <doctest/doctest.h>
#include <fmt/format.h>
#include <detent/zone.hpp>

#include <algorithm>
#include <random>
#include <utility>

#include "model.hpp"
#include "node_process.hpp"
#include "reboot.hpp"
#include "support/store_under_test.hpp"

namespace detent::test {
namespace {

using namespace std::chrono_literals;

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

  void run(int steps) {
    for (int index = 0; index < tasks; ++index) add_task(index);
    put_calendar();
    for (int index = 0; index < 3; ++index) step(&Simulation::put_trigger);
    step(&Simulation::start_node);
    using S = Simulation;
    constexpr std::array actions{
        &S::pass_time,  &S::pass_time,  &S::pass_time,   &S::pass_time,   &S::pass_time,  &S::pass_time,
        &S::pass_time,  &S::pass_time,  &S::put_trigger, &S::put_trigger, &S::reload,     &S::set_state,
        &S::set_state,  &S::set_state,  &S::set_hold,    &S::touch_run,   &S::touch_run,  &S::start_node,
        &S::start_node, &S::start_node, &S::end_node,    &S::break_disk,  &S::break_disk, &S::mend_disks,
        &S::step_clock, &S::lose_power, &S::put_calendar};
    constexpr std::array rushes{&S::approach_time, &S::approach_time, &S::approach_time,
                                &S::pass_moment,   &S::fire_many,     &S::slow_disk};
    for (int index = 0; index < steps; ++index) step(plans_ahead_ && one_in(3) ? any(rushes) : any(actions));
    step(&Simulation::mend_disks);
    step(&Simulation::start_node);
  }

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
  void tell(const std::string& line) { story_ += format_instant(now_, Zone::utc()) + " " + line + "\n"; }
  void sql(const std::string& statement) {
    tell(statement);
    store_.sql(statement);
  }

  /// The operator's handle is a scheduler that is never started, since that can be given a clock.
  void open() { operator_.emplace(store_.location(), Options{.clock = clock_}); }
  void set_time(Instant now) { clock_->set(now_ = now); }
  void observe() {
    model_.read_records(*operator_);
    model_.check(*operator_);
  }

  void step(void (Simulation::*action)()) {
    (this->*action)();
    observe();
    const bool is_healthy = run_nodes();
    // The next action often finds claims made ahead, and outcomes not yet stored.
    const bool is_calm = !plans_ahead_ || (action != &Simulation::approach_time && one_in(2) && calm_down());
    const auto has_room = [&](const std::optional<NodeProcess>& node) {
      return node && std::ranges::count_if(ledger_->entries(), [&](const Ledger::Entry& entry) {
                       return entry.process == node->pid() && entry.end == Ledger::End::none;
                     }) < NodeProcess::threads;
    };
    if (is_healthy && is_calm && (nodes_[0] || nodes_[1] || nodes_[2]))
      model_.check_nothing_sticks(std::ranges::none_of(nodes_, has_room));
    set_time(now_ + 1ms);
  }

  /// Nodes take turns until none has anything more to write. Returns whether all could use the store.
  bool run_nodes() {
    bool is_healthy = true;
    for (std::int64_t writes = -1; std::exchange(writes, ledger_->writes) != ledger_->writes;) {
      is_healthy = true;
      for (auto& node : nodes_) {
        const Reply reply = node ? node->run_due(now_, uptime_) : Reply::done;
        is_healthy &= reply == Reply::done;
        if (reply != Reply::died) continue;
        tell("a node is killed at a write");
        node.reset();
      }
    }
    observe();
    return is_healthy;
  }

  /// Lets time pass until nothing has happened for as long as a node may put anything off.
  bool calm_down() {
    const auto activity = [&] {
      return std::tuple(ledger_->writes.load(), ledger_->entries().size(),
                        std::ranges::count(ledger_->entries(), Ledger::End::none,
                                           [](const auto& entry) { return entry.end.load(); }));
    };
    // A claim that is made ahead needs one round to come due, and another to be given back.
    for (int round = 0, quiet_rounds = 0; round < 1000; ++round) {
      const auto before = activity();
      elapse(Model::longest_delay);
      if (!run_nodes()) return false;
      quiet_rounds = activity() == before ? quiet_rounds + 1 : 0;
      if (quiet_rounds < 2) continue;
      tell("all is calm");
      return true;
    }
    throw std::runtime_error("promise 4: the nodes never come to rest");
  }

  void elapse(Duration span) {
    uptime_ += span;
    set_time(now_ + span);
  }

  /// Goes to a few milliseconds before the next time that anything is due.
  void approach_time() {
    Instant next = now_ + 1min;
    for (const TriggerInfo& info : operator_->triggers()) {
      if (info.next_fire_time > now_ + 10ms) next = std::min(next, info.next_fire_time.value_or(next));
    }
    for (const Run& run : operator_->runs({.statuses = {RunStatus::queued}})) {
      if (run.queued_until > now_ + 10ms) next = std::min(next, run.queued_until.value_or(next));
    }
    elapse(next - Duration(1 + below(10)) - now_);
    tell("a time is about to come");
  }

  void pass_moment() {
    elapse(Duration(below(120)));
    tell("a moment has passed");
  }

  /// Enough quick jobs for a node to claim more than it can start at once.
  void fire_many() {
    const std::string task = fmt::format("k{}", below(tasks));
    const int count = 4 + below(8);
    tell(fmt::format("fire {} {} times", task, count));
    for (int index = 0; index < count; ++index) operator_->fire(Target::task(task));
  }

  void slow_disk() {
    const int index = below(3);
    tell(fmt::format("n{}'s commits become slow", index));
    if (nodes_.at(index)) nodes_.at(index)->plan(Fault::slow);
  }

  void pass_time() {
    const Duration span(1 + below(one_in(8) ? (one_in(3) ? 7'200'000 : 400'000) : 25'000));
    tell("time passes: " + format_duration(span));
    elapse(span);
  }

  void step_clock() {
    if (one_in(2)) {
      tell("the clock steps on");
      return set_time(now_ + Duration(below(3'600'000)));
    }
    // The model follows a step back only if a node sees it, and small ones only if they do not add up.
    const Duration by(one_in(2) && now_ > latest_ ? 1 + below(50'000) : 130'000 + below(3'600'000));
    mend_disks();
    step(&Simulation::start_node);
    tell("the clock steps back: " + format_duration(by));
    latest_ = std::min(now_, now_ - by + 1min);
    set_time(now_ - by);
    model_.step_clock_back(by);
    for (auto& node : nodes_) {
      if (node) node->run_due(now_, uptime_);
    }
  }

  void add_task(int index) {
    const Task task{.name = fmt::format("k{}", index),
                    .class_name = "work",
                    .concurrency = any(std::array{1, 1, 2, Task::unlimited}),
                    .overlap = any(std::array{Overlap::wait, Overlap::wait, Overlap::skip, Overlap::replace}),
                    .timeout = one_in(3) ? std::optional<Duration>(30s) : std::nullopt,
                    .retries = below(3),
                    .backoff = {5s, 20s},
                    .recover = one_in(2)};
    tell(fmt::format("task {}: concurrency {}, {}, retries {}, recover {}", task.name, task.concurrency,
                     to_string(task.overlap), task.retries, task.recover));
    operator_->add(task);
    model_.add_task(task);
  }

  void put_calendar() {
    const Closure closure{below(3)};
    tell("the calendar is " + closure.text());
    if (operator_->replace(NamedCalendar{.name = "closed", .rules = closure.text()}).unchanged == 0)
      model_.set_calendar(closure);
  }

  Plan any_plan(int index) {
    using enum Plan::Kind;
    Plan plan{
        .kind = any(std::array{interval, interval, cron, cron, one_shot, fixed_delay, follower, follower}),
        .has_calendar = (seed_ + index / 2) % 3 == 0};
    if (plan.kind == one_shot) {
      plan.at = now_ + Duration(1 + below(120'000));
    } else if (plan.kind == follower) {
      // A task follows only earlier ones, since a cycle is refused.
      plan.followed = index % tasks == 0 ? "*" : fmt::format("k{}", below(index % tasks));
      plan.outcome = any(std::array{"succeeded", "failed", "finished"});
    } else {
      plan.period = any(std::array<Duration, 5>{10s, 15s, 30s, 2min, 20min});
    }
    return plan;
  }
  static std::string name_of(int index) { return fmt::format("t{}", index); }
  Trigger trigger_of(int index, const Plan& plan) const {
    return {.name = name_of(index),
            .task = fmt::format("k{}", index % tasks),
            .schedule = plan.text(),
            .zone = "UTC",
            .misfire = static_cast<MisfirePolicy>((seed_ + index) % 4),
            .calendar = plan.has_calendar ? "closed" : ""};
  }

  void put_trigger() {
    const int index = below(triggers);
    const Plan plan = any_plan(index);
    const Trigger trigger = trigger_of(index, plan);
    if (one_in(2)) {
      tell(fmt::format("replace {}: {}", trigger.name, trigger.schedule));
      operator_->replace(trigger);
    } else if (model_.state(trigger.name).value_or(TriggerState::removed) == TriggerState::removed) {
      sql(
          fmt::format("INSERT INTO triggers (name, task, schedule, zone, calendar) "
                      "VALUES ('{}', '{}', '{}', 'UTC', nullif('{}', ''))",
                      trigger.name, trigger.task, trigger.schedule, trigger.calendar));
    } else {
      sql(fmt::format("UPDATE triggers SET schedule = '{}' WHERE name = '{}'", trigger.schedule,
                      trigger.name));
    }
    model_.read_records(*operator_);
    model_.define(operator_->trigger(trigger.name), plan, false);
  }

  void reload() {
    const int index = below(triggers);
    const bool is_dropped = declared_.erase(index) != 0 && one_in(2);
    // What comes back to the file often comes back as it was.
    const bool is_changed = !is_dropped && (!last_declared_.contains(index) || !dropped_.contains(index) ||
                                            last_declared_[index].kind == Plan::Kind::one_shot);
    const Plan old = last_declared_[index];
    if (is_changed) {
      while (last_declared_[index] == old) last_declared_[index] = any_plan(index);
    }
    const Plan& plan = last_declared_[index];
    dropped_.erase(index);
    (is_dropped ? dropped_ : declared_).insert(index);
    Declaration declaration;
    for (const int one : declared_) declaration.triggers.push_back(trigger_of(one, last_declared_[one]));
    tell(fmt::format("reload with {}: {}", name_of(index), is_dropped ? "gone" : plan.text()));
    operator_->declare(declaration);
    model_.read_records(*operator_);
    is_dropped ? model_.remove(name_of(index))
               : model_.define(operator_->trigger(name_of(index)), plan, true);
  }

  void set_state() {
    const int index = below(triggers);
    const std::string name = name_of(index);
    const auto state = model_.state(name);
    if (!state) return;
    const bool is_removed = state == TriggerState::removed;
    const bool is_halted = is_removed || state == TriggerState::paused;
    const bool by_sql = one_in(2);
    const auto update = [&](std::string_view to) {
      sql(fmt::format("UPDATE triggers SET state = '{}' WHERE name = '{}'", to, name));
    };
    if (one_in(4)) {
      tell("remove " + name);
      if (!by_sql) operator_->remove(Target::trigger(name));
      if (by_sql) one_in(2) ? update("removed") : sql("DELETE FROM triggers WHERE name = '" + name + "'");
      model_.read_records(*operator_);
      model_.remove(name);
    } else if (!is_halted) {
      tell("pause " + name);
      by_sql ? update("paused") : operator_->pause(Target::trigger(name));
      model_.read_records(*operator_);
      model_.pause(name);
    } else if (!is_removed || !dropped_.contains(index)) {
      tell("resume " + name);
      by_sql ? update("active") : void(operator_->resume(Target::trigger(name)));
      model_.read_records(*operator_);
      model_.resume(name);
    }
  }

  /// Pauses or resumes a task, the service or everything.
  void set_hold() {
    const bool is_wide = one_in(3);
    const std::string layer =
        is_wide ? any(std::array{Model::all, Model::service}) : fmt::format("k{}", below(tasks));
    const Target target =
        !is_wide ? Target::task(layer) : Target::whole_service(layer == Model::all ? "" : "default");
    const bool pauses = one_in(is_wide ? 3 : 2);
    tell((pauses ? "pause " : "resume ") + layer);
    pauses ? operator_->pause(target) : void(operator_->resume(target));
    model_.read_records(*operator_);
    model_.set_hold(layer, pauses);
  }

  /// Fires a task, or cancels or redoes a recent run.
  void touch_run() {
    const auto& records = model_.records();
    if (records.size() < 5 || one_in(4)) {
      const std::string task = fmt::format("k{}", below(tasks));
      return tell(fmt::format("fire {}: run {}", task, operator_->fire(Target::task(task))));
    }
    const RunId id = std::next(records.rbegin(), below(5))->second.id;
    const Run run = operator_->runs({.id = id}).front();
    if (run.status > RunStatus::running) {
      tell(fmt::format("redo {}", id));
      model_.redo(id, operator_->redo(id, IfSucceeded::again));
    } else {
      tell(fmt::format("cancel {}", id));
      operator_->cancel(id);
      model_.cancel(run);
    }
  }

  void start_node() {
    const int index = below(3);
    if (nodes_.at(index)) return;
    tell(fmt::format("n{} starts", index));
    operator_.reset();
    nodes_.at(index).emplace(store_.location(), fmt::format("n{}", index), *ledger_, seed_, plans_ahead_);
    nodes_.at(index)->plan(Fault::none);  // Waits until it has opened the store.
    open();
  }

  void end_node() {
    const int index = below(3);
    auto& node = nodes_.at(index);
    if (!node) return;
    const bool is_clean = one_in(3);
    tell(fmt::format("n{} {}", index, is_clean ? "shuts down" : "is killed"));
    if (is_clean) node->shut_down(now_, uptime_);
    node.reset();
  }

  void break_disk() {
    const int index = below(3);
    const Fault fault = any(std::array{Fault::kill, Fault::kill, Fault::full, Fault::io_error});
    const int countdown = below(40);
    if (!nodes_.at(index)) return;
    tell(fmt::format("n{} gets fault {} after {} operations", index, static_cast<int>(fault), countdown));
    nodes_.at(index)->plan(fault, countdown);
  }

  void mend_disks() {
    tell("the disks are mended");
    for (auto& node : nodes_) {
      if (node) node->plan(Fault::none);
    }
  }

  void lose_power() {
    if (one_in(2)) return;
    tell("the power fails");
    operator_.reset();
    for (auto& node : nodes_) node.reset();
    age_journals(store_.scratch().path(), one_in(2) && knows_dead_without_journal);
    open();
    model_.read_records(*operator_);
    model_.lose_power();
  }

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
  Model model_{*ledger_, now_, plans_ahead_};
  std::optional<Scheduler> operator_;
  std::array<std::optional<NodeProcess>, 3> nodes_;
  std::set<int> declared_;
  std::set<int> dropped_;
  std::map<int, Plan> last_declared_;
};

std::uint32_t from_environment(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? static_cast<std::uint32_t>(std::stoul(text)) : otherwise;
}

void run_stories(bool plans_ahead) {
  const std::uint32_t first = from_environment("DETENT_SEED", 1);
  const std::uint32_t seeds = from_environment("DETENT_SEEDS", std::getenv("DETENT_SEED") ? 1 : 100);
  const auto quick = intercept_store([](StoreOperation) { return StoreFault::none; });
  Model::Sightings sightings;
  std::set<RunStatus> seen;
  std::set<std::string> rules;
  for (std::uint32_t seed = first; seed < first + seeds; ++seed) {
    Simulation simulation(seed, plans_ahead);
    try {
      simulation.run(60);
    } catch (const std::exception& error) {
      FAIL_CHECK(
          fmt::format("DETENT_SEED={}: {}\n{}", seed, error.what(), seeds == 1 ? simulation.story() : ""));
    }
    for (const auto& [cursor, run] : simulation.model().records()) {
      seen.insert(run.status);
      rules.insert(run.rule);
    }
    sightings += simulation.model().sightings();
  }
  // Or the stories have become too tame to prove anything.
  if (seeds < 100) return;
  CHECK(seen.size() == 8);
  CHECK((rules.contains("after") && rules.contains("alert")));
  CHECK((sightings.claimed_early > 0) == plans_ahead);
  CHECK((sightings.claimed_past_limit > 0) == plans_ahead);
}

TEST_CASE("the promises hold through random stories") { run_stories(false); }

TEST_CASE("the promises hold through random stories while nodes plan ahead") { run_stories(true); }

TEST_CASE("a claim that is given back is not late because the clock has gone back") {
  const auto quick = intercept_store([](StoreOperation) { return StoreFault::none; });
  CHECK_NOTHROW(Simulation(5179, true).run(60));
}

}  // namespace
}  // namespace detent::test
