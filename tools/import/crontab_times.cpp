// What a crontab's time fields mean to each cron. docs/from-cron.md has the table.

#include <detent/text.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "crontab.hpp"

namespace detent::import {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == text.npos;
}

bool is_year_field(std::string_view word) {
  return is_time_field(word) &&
         (word[0] == '*' || word[0] == '?' || (word.size() >= 4 && is_digits(word.substr(0, 4))));
}

/// cronie picks where `first~last/step` starts at random, so the lowest will do.
std::string lowest_pick(const CronItem& item, FieldRange range) {
  if (!item.step || item.step > range.count) return item.start(range);
  return fmt::format("{}{}{}/{}", item.start(range), item.last.empty() ? "" : "-", item.last, *item.step);
}

/// An item that gives Detent the values that `item` gives the cron; empty if there are none. Throws
/// InvalidInput if the cron refuses an item that means something to another.
std::string item_in(Cron cron, const CronItem& item, FieldRange range) {
  if (item.range.contains('~')) return lowest_pick(item, range);
  const auto first = range.value_of(item.first);
  const auto last = range.value_of(item.last);
  const bool is_weekday = range == crontab_weekdays;
  const bool is_backward = first && last && first > last;
  const bool is_open_step = first && item.step > 0 && item.last.empty();
  const auto refuse_if = [&](bool is_refused) {
    if (is_refused)
      throw InvalidInput(fmt::format("{} does not accept {}", label_of(cron), excerpt(item.text)));
  };

  switch (cron) {
    case Cron::any:
      break;
    case Cron::debian:
      refuse_if(is_open_step);
      if (is_backward) return "";
      if (item.text.contains('#')) return std::string(item.text.substr(0, item.text.find('#')));
      break;
    case Cron::cronie:
      refuse_if(is_open_step || item.text.contains('#') || (is_backward && !(is_weekday && last == 0)));
      break;
    case Cron::busybox:
      refuse_if(item.text.contains('#') || (is_weekday && (first == 7 || last == 7)));
      if (is_open_step) return std::string(item.first);
      // Its months have a day 0, which steps count.
      if (range == day_values && item.step > 1) {
        refuse_if(is_backward);
        if (item.range == "*") return item.step > range.count ? "" : fmt::format("{0}-31/{0}", *item.step);
      }
      break;
    case Cron::supercronic:
      refuse_if(is_backward || item.step >= range.least + range.count);
      if (item.text == "?") return "*";
      // Its week ends on Saturday, and 7 is another way to write 0.
      if (is_weekday && first == 0 && last == 7) return "0";
      if (is_weekday && is_open_step) return fmt::format("{}-6/{}", *first % 7, *item.step);
      break;
  }
  return item.without_idle_step(range);
}

/// For Detent's seven fields, where the numbers of weekdays would be ambiguous.
std::string with_day_names(const CronItem& item) {
  if (item.range == "*" && item.step) return fmt::format("SUN-SAT/{}", *item.step);
  const auto named = [](std::string_view day) {
    const std::string_view digits = day.substr(0, day.find_first_not_of("0123456789"));
    const auto number = to_integer(digits);
    return number && number <= 7 ? crontab_weekdays.name_of(*number).append(day.substr(digits.size()))
                                 : std::string(day);
  };
  return fmt::format("{}{}{}{}", named(item.first), item.last.empty() ? "" : "-", named(item.last),
                     item.text.substr(item.range.size()));
}

/// One of the two day fields, as it was written and as it is carried.
struct DayField {
  std::string_view written;
  std::string& carried;
  FieldRange range;

  /// Whether BusyBox or supercronic takes it to say nothing, which leaves the choice of days to the other.
  bool is_open(Cron cron) const {
    const std::vector<std::string_view> items = split(carried, ",");
    if (std::ranges::contains(items, "*")) return true;
    if (cron == Cron::supercronic || carried.empty()) return false;
    if (range == day_values) return std::ranges::contains(items, "*/1");
    return Schedule::parse("0 0 * * " + carried).describe() == Schedule::parse("@daily").describe();
  }
  void keep_star() const {
    if (written.starts_with('*') && !carried.starts_with('*')) {
      carried.replace(0, carried.find(','), fmt::format("*/{}", range.count));
    }
  }
  void spell_out_star() const {
    if (carried.starts_with('*'))
      carried.replace(0, 1, fmt::format("{}-{}", range.least, range.least + range.count - 1));
  }
};

/// To Detent, Debian's cron and cronie, both day fields must match if one starts with `*`, and otherwise
/// either. To the other crons either is enough, unless one is open. A field that is left empty means no day
/// at all.
void combine_days(Cron cron, const DayField& day, const DayField& weekday) {
  if (day.written == "*" || weekday.written == "*") return;
  if (cron == Cron::busybox || cron == Cron::supercronic) {
    for (const DayField* field : {&day, &weekday}) {
      if (!field->is_open(cron)) continue;
      field->carried = "*";
      return;
    }
    day.spell_out_star();
    weekday.spell_out_star();
  } else if (day.written.starts_with('*') || weekday.written.starts_with('*')) {
    day.keep_star();
    weekday.keep_star();
    return;
  }
  if (day.carried.empty() != weekday.carried.empty()) (day.carried.empty() ? day : weekday).carried = "*";
}

/// Fields that give Detent the times that `written` gives the cron. An empty one matches nothing.
CronFields fields_in(Cron cron, const CronFields& written) {
  enum Position { second, minute, hour, day, month, weekday, year };
  constexpr std::array ranges{sixty_values, sixty_values, hour_values,
                              day_values,   month_values, crontab_weekdays};
  CronFields all = written;
  if (all.size() < 7) all.insert(all.begin(), "0");
  all.resize(7, "*");

  CronFields fields = all;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    fields[i] = rewrite_items(all[i], [&](const CronItem& item) { return item_in(cron, item, ranges[i]); });
  }
  combine_days(cron, {all[day], fields[day], day_values}, {all[weekday], fields[weekday], crontab_weekdays});
  if (fields[year] == "?") fields[year] = "*";
  if (to_integer(fields[second]) == 0 && fields[year] == "*")
    return {fields.begin() + minute, fields.begin() + year};

  if (fields[day] != "*" && fields[weekday] != "*") {
    throw InvalidInput("with seconds or a year, only one of the two day fields can be set; give each a line");
  }
  fields[weekday] = rewrite_items(fields[weekday], with_day_names);
  return fields;
}

std::optional<std::string> schedule_unless_empty(const CronFields& fields) {
  return std::ranges::contains(fields, "") ? std::nullopt : schedule_of(fields);
}

std::string runs_when(const std::optional<std::string>& schedule) {
  return schedule ? "runs " + Schedule::parse(*schedule).describe() : "never runs";
}

}  // namespace

bool is_time_field(std::string_view word) {
  const auto is_value = [](std::string_view part) {
    if (part.ends_with('l')) part.remove_suffix(1);
    const bool is_name =
        (part.size() == 3 || part.ends_with("day")) && !to_integer(part) && crontab_weekdays.value_of(part);
    return part == "*" || part == "?" || is_digits(part) || is_name;
  };
  return word.size() <= limits::text_bytes && std::ranges::all_of(split(lower(word), ",-/#"), is_value);
}

std::size_t count_supercronic_fields(std::string_view line) {
  for (int i = 0; i < 5; ++i) {
    if (take_word(line).find_first_of("\"'=@") != std::string_view::npos) return 5;
  }
  const std::string_view sixth = take_word(line);
  if (line.empty() || !is_time_field(sixth)) return 5;
  if (is_year_field(take_word(line)) && !line.empty()) return 7;
  return is_year_field(sixth) ? 6 : 5;
}

std::optional<std::string> read_crontab_times(const CronFields& fields, int line, const Readings& readings,
                                              Plan& plan) {
  const std::string subject = fmt::format("'{}'", spaced(fields));
  const CronFields carried = fields_in(readings.taken(), fields);
  std::optional<std::string> schedule = schedule_unless_empty(carried);
  if (!schedule) {
    plan.note(line, subject + " never matches, so it has no timer");
  } else if (carried != fields) {
    plan.note(line, fmt::format("{} is written as '{}', which is {}", subject, *schedule,
                                subject.contains('~')
                                    ? "the earliest that it could pick"
                                    : fmt::format("how {} reads it", label_of(readings.taken()))));
  }
  if (fields.size() > 5) return schedule;

  const std::string taken = runs_when(schedule);
  readings.compare(line, subject, [&](Cron cron) -> std::string {
    try {
      const CronFields other = fields_in(cron, fields);
      return other == carried ? taken : runs_when(schedule_unless_empty(other));
    } catch (const InvalidInput&) {
      return "";
    }
  });
  return schedule;
}

}  // namespace detent::import
