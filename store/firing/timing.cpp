#include "timing.hpp"

#include "zone_change.hpp"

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
  const auto zones = [&](std::string_view name) { return zone_in_force(transaction, std::string(name)); };
  return {std::move(schedule), zone_in_force(transaction, trigger.zone),
          trigger.calendar.empty()
              ? std::nullopt
              : std::optional(transaction.calendars().named(service, trigger.calendar, zones)),
          trigger.misfire};
}

bool Timing::is_one_shot() const {
  if (schedule.kind() == Schedule::Kind::at) return true;
  if (!schedule.is_finite() || schedule.counts_from_startup()) return false;
  const Timeline bare{schedule, zone};
  const auto first = bare.first();
  return first && !bare.next_after(*first);
}

std::optional<Timing> Timing::if_valid(Transaction& transaction, const TriggerRow& row) {
  try {
    return of(transaction, row);
  } catch (const InvalidInput&) {
    return std::nullopt;
  }
}

bool is_one_shot(Transaction& transaction, const TriggerRow& row) {
  const auto timing = Timing::if_valid(transaction, row);
  return timing && timing->is_one_shot();
}

}  // namespace detent::store
