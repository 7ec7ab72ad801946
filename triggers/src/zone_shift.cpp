#include "zone_shift.hpp"

#include "rule.hpp"
#include "zone_rules.hpp"

namespace detent::triggers {

std::optional<Instant> counterpart(const Timeline& before, const Zone& after, Instant time) {
  using Kind = Schedule::Kind;
  const Schedule::Rule& rule = before.schedule.rule();
  const Timeline shifted{before.schedule, after, before.anchor, before.start};
  if (time != bounded(time) || rule.next_after(before, time - tick) != time) return std::nullopt;

  const auto& traits = rule.traits();
  if (traits.kind == Kind::at) return rule.next_after(shifted, earliest_instant - tick);
  // Where times go by the hour of the day, an instant that both have may stand for two of them.
  const bool goes_by_hour =
      traits.kind == Kind::daily_window || (traits.kind == Kind::cron && !traits.every_hour);
  const Duration shift = before.zone.offset_at(time) - after.offset_at(time);
  // What runs round the clock keeps its pace, and moves only by the part of an hour.
  const Instant paced = traits.every_hour ? time + shift % 1h : time;
  if (rule.next_after(shifted, paced - tick) == paced && (!goes_by_hour || shift == Duration())) return paced;

  // The end of a gap stands for the times that the gap skips.
  const Zone::Rules& old = before.zone.rules();
  const LocalTime local = std::min(old.local_time(time), old.local_time(time - tick) + tick);
  // A calendar interval may take its time of day from an instant whose offset has changed too.
  const Duration slack = traits.kind == Kind::calendar_interval ? Duration(12h) : tick;
  return rule.next_after(shifted, bounded(after.rules().resolve(local) - slack)).value_or(time);
}

}  // namespace detent::triggers
