#include "timing.hpp"

namespace detent::store {

Schedule Timing::schedule_of(Transaction& transaction, const TriggerRow& row) {
  constexpr std::size_t most_cached = 10'000;
  auto& cache = transaction.session().schedules;
  const std::string& text = row.definition.schedule;
  if (const auto found = cache.find(text); found != cache.end()) return found->second;
  Schedule schedule = Schedule::parse(text);
  if (schedule.kind() == Schedule::Kind::at) return schedule;  // Seldom seen twice.
  if (cache.size() >= most_cached) cache.clear();
  return cache.emplace(text, std::move(schedule)).first->second;
}

Timing Timing::of(Transaction& transaction, const TriggerRow& row) {
  return of(transaction, row, schedule_of(transaction, row));
}

Timing Timing::of(Transaction& transaction, const TriggerRow& row, Schedule schedule) {
  if (!row.flaw.empty()) throw InvalidInput(row.flaw);
  const Trigger& trigger = row.definition;
  const std::string& service = transaction.tasks().get(row.task_id)->task.service;
  return {std::move(schedule), Zone::named(trigger.zone),
          trigger.calendar.empty() ? std::nullopt
                                   : std::optional(transaction.calendars().named(service, trigger.calendar)),
          trigger.jitter == Duration() ? Duration() : jitter_offset(service, row.name, trigger.jitter),
          trigger.misfire};
}

std::optional<Timing> Timing::if_valid(Transaction& transaction, const TriggerRow& row) {
  try {
    return of(transaction, row);
  } catch (const InvalidInput&) {
    return std::nullopt;
  }
}

}  // namespace detent::store
