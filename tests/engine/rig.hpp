#pragma once

#include <doctest/doctest.h>
#include <detent/scheduler.hpp>

#include <utility>

#include "support/store_under_test.hpp"

namespace detent::test {

using namespace std::chrono_literals;

inline Instant utc(std::string_view text) { return parse_instant(text, Zone::utc()); }

/// `hh:mm:ss` in UTC.
inline std::string time_of_day(Instant instant) { return format_instant(instant, Zone::utc()).substr(11, 8); }

/// A scheduler on a manual clock and a real store. It has the classes `record`, which notes its scheduled
/// time; `slow`, which also takes a minute; and `fail`.
class Rig {
 public:
  explicit Rig(Options given = {}, std::string_view start = "2027-03-01T12:00:00Z")
      : clock(std::make_shared<ManualClock>(start)), options(std::move(given)) {
    options.clock = clock;
    options.log = [this](LogLevel, std::string_view message) { append(log_, message); };
    open();
  }

  Scheduler* operator->() { return scheduler.get(); }

  /// Another node on the same store and clock.
  std::unique_ptr<Scheduler> node(const std::string& name) {
    Options its = options;
    its.node = name;
    auto made = std::make_unique<Scheduler>(store.location(), its);
    made->register_function("record", [this](JobContext& context) { note(context); });
    made->register_function("slow", [this](JobContext& context) {
      note(context);
      clock->sleep_for(1min, context.stop_token());
    });
    made->register_function("fail", [this](JobContext& context) {
      note(context);
      context.fail("no luck");
    });
    return made;
  }

  void open() { scheduler = node("main"); }
  void restart_after(Duration downtime) {
    scheduler.reset();
    clock->advance(downtime);
    open();
  }

  /// Adds a task and a trigger, both called `name`, in UTC.
  void add(const std::string& name, const std::string& schedule, Task task = {}, Trigger trigger = {}) {
    task.name = trigger.task = name;
    if (task.class_name.empty() && task.command.empty()) task.class_name = "record";
    trigger.schedule = schedule;
    if (trigger.zone.empty()) trigger.zone = "UTC";
    scheduler->add({&trigger, 1}, {&task, 1});
  }

  /// The scheduled times that jobs have started with since the last call.
  std::string ran() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(ran_, "");
  }
  std::string log() {
    const std::scoped_lock lock(mutex_);
    return log_;
  }

  /// Each record, oldest first, as `status` and, unless that is `grace`, `/rule`.
  std::string history(const Target& target = {}) const {
    std::string text;
    for (const Run& run : scheduler->runs({.target = target, .after = 0, .limit = 1000})) {
      text.append(text.empty() ? "" : " ").append(to_string(run.status));
      if (run.rule != "grace") text.append("/").append(run.rule);
      if (run.missed > 1) text.append("*").append(std::to_string(run.missed));
    }
    return text;
  }

  std::string why(const Target& target) const {
    std::string text;
    for (const auto& line : scheduler->why(target, Zone::utc()).lines)
      text += line.topic + ": " + line.text + "\n";
    return text;
  }

  StoreUnderTest store;
  std::shared_ptr<ManualClock> clock;
  Options options;

 private:
  void append(std::string& to, std::string_view text) {
    const std::scoped_lock lock(mutex_);
    to.append(to.empty() ? "" : " ").append(text);
  }
  void note(const JobContext& context) { append(ran_, time_of_day(context.scheduled_time())); }

  std::mutex mutex_;
  std::string ran_;
  std::string log_;

 public:
  std::unique_ptr<Scheduler> scheduler;  ///< Last, since its jobs use the rest.
};

/// For `CHECK(text == Has("part"))`.
struct Has {
  std::string part;
  explicit Has(std::string part) : part(std::move(part)) {}
  friend bool operator==(const std::string& text, const Has& has) { return text.contains(has.part); }
  friend std::ostream& operator<<(std::ostream& out, const Has& has) {
    return out << "..." << has.part << "...";
  }
};

/// What `action` throws.
template <class Exception = InvalidInput>
std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace detent::test
