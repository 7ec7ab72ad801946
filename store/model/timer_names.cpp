#include "timer_names.hpp"

#include <fmt/format.h>

#include <memory_resource>
#include <unordered_map>
#include <unordered_set>

namespace detent::store {
namespace {

/// Pairs unnamed triggers with known timers, in passes from the surest evidence to the least.
class Matcher {
 public:
  Matcher(std::span<const Trigger> triggers, std::span<const KnownTimer> known)
      : triggers_(triggers), known_(known), names_(triggers.size()) {
    for (std::size_t index = 0; index < triggers.size(); ++index) {
      if (triggers[index].name.empty()) {
        unnamed_.push_back(index);
        ++unnamed_of_task_[triggers[index].task];
      } else {
        names_[index] = triggers[index].name;
      }
    }
    if (unnamed_.empty()) return;
    taken_.reserve(names_.size());
    for (const std::string& name : names_) taken_.insert(name);
  }

  /// Matches on equal keys. With `only_pairs`, a key that several on either side share matches nothing.
  template <class TriggerKey, class KnownKey>
  void match(TriggerKey trigger_key, KnownKey known_key, bool with_dropped, bool only_pairs) {
    if (unnamed_.empty() || known_.empty()) return;
    std::unordered_map<std::string, std::pair<std::vector<std::size_t>, std::vector<const KnownTimer*>>>
        groups;
    for (const std::size_t index : unnamed_) groups[trigger_key(triggers_[index])].first.push_back(index);
    for (const KnownTimer& timer : known_) {
      if (timer.dropped != with_dropped || taken_.contains(timer.name)) continue;
      if (auto group = groups.find(known_key(timer)); group != groups.end()) {
        group->second.second.push_back(&timer);
      }
    }
    for (const auto& [key, group] : groups) {
      const auto& [indexes, timers] = group;
      if (only_pairs && (indexes.size() != 1 || timers.size() != 1)) continue;
      for (std::size_t at = 0; at < std::min(indexes.size(), timers.size()); ++at) {
        give(indexes[at], timers[at]->name);
      }
    }
    std::erase_if(unnamed_, [&](std::size_t index) { return !names_[index].empty(); });
  }

  std::vector<std::string> name_the_rest() && {
    for (const std::size_t index : unnamed_) {
      const Trigger& trigger = triggers_[index];
      std::string name = trigger.task;
      if (unnamed_of_task_[trigger.task] > 1 || taken_.contains(name)) {
        const std::string stem = fmt::format("{}-{:06x}", trigger.task, fingerprint(trigger) >> 39);
        int& copies = copies_of_stem_[stem];
        do {
          name = ++copies == 1 ? stem : fmt::format("{}-{}", stem, copies);
        } while (taken_.contains(name));
      }
      give(index, name);
    }
    return std::move(names_);
  }

 private:
  void give(std::size_t index, const std::string& name) { taken_.insert(names_[index] = name); }

  std::span<const Trigger> triggers_;
  std::span<const KnownTimer> known_;
  std::vector<std::string> names_;
  std::vector<std::size_t> unnamed_;
  std::unordered_map<std::string_view, int> unnamed_of_task_;
  std::unordered_map<std::string, int> copies_of_stem_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_set<std::string_view> taken_{&memory_};
};

}  // namespace

std::vector<std::string> name_triggers(std::span<const Trigger> triggers, std::span<const KnownTimer> known) {
  const auto whole = [](const Trigger& trigger) { return std::to_string(fingerprint(trigger)); };
  const auto known_whole = [](const KnownTimer& timer) { return std::to_string(timer.fingerprint); };
  const auto schedule = [](const auto& timer) { return timer.task + "/" + timer.schedule; };
  const auto task = [](const auto& timer) { return timer.task; };

  Matcher matcher(triggers, known);
  matcher.match(whole, known_whole, false, false);
  matcher.match(schedule, schedule, false, true);
  matcher.match(task, task, false, true);
  matcher.match(whole, known_whole, true, false);
  return std::move(matcher).name_the_rest();
}

}  // namespace detent::store

std::vector<std::string> detent::trigger_names(const Declaration& declaration) {
  return store::name_triggers(declaration.triggers, {});
}
