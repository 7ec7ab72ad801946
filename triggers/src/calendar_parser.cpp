#include "calendar_rules.hpp"
#include "respelling.hpp"
#include "spelling.hpp"
#include "words.hpp"

#include <detent/text.hpp>

#include <fmt/core.h>

#include <set>

namespace detent {
namespace triggers {
namespace {

constexpr std::size_t deepest_base = 32;
constexpr std::size_t most_calendars = 1000;
/// Each is consulted for every fire.
constexpr std::size_t most_calendar_crons = 100;

/// One rule each, without comments. They are not made plain, since some hold names.
std::vector<std::string> split_rules(std::string_view text) {
  constexpr std::string_view wide_semicolon = "\uff1b";
  std::vector<std::string> rules;
  for (const std::string_view written : split(text, "\r\n")) {
    if (trim(written).starts_with('#')) continue;
    std::string line(written.substr(0, written.find(" #")));
    for (std::size_t at = 0; (at = line.find(wide_semicolon, at)) != std::string::npos;) {
      line.replace(at, wide_semicolon.size(), " ; ");
    }
    for (const std::string_view rule : split(line, ";")) {
      if (!trim(rule).empty()) rules.emplace_back(rule);
    }
  }
  return rules;
}

bool take_range_mark(Scanner& in) { return in.take("..") || in.take_word("to") || in.take("~"); }

void read_dates(Scanner& in, Ranges<Date>& dates) {
  const Date first = read_date(in);
  const Date last = take_range_mark(in) ? read_date(in) : first;
  if (last < first) throw InvalidInput(fmt::format("{} is before {}", date_text(last), date_text(first)));
  dates.add({first, last + one_day});
}

/// As a date in a leap year.
Date read_annual_day(Scanner& in) {
  const std::optional<int> named = month_named(Scanner(in).word());
  if (named) in.word();
  const auto month = named ? *named : static_cast<int>(in.number("month", 1, 12));
  if (!in.take("-") && !named) in.fail("'-' and the day, as in 12-25");
  const chrono::year_month leap_month = chrono::year(2000) / month;
  return Date(leap_month / static_cast<int>(in.number("day", 1, length_of(leap_month))));
}

void read_annual(Scanner& in, Exclusions& rules) {
  Date date = read_annual_day(in);
  const Date last = take_range_mark(in) ? read_annual_day(in) : date;
  for (const Date new_year(chrono::year(2000) / 1 / 1);;
       date = new_year + (date + one_day - new_year) % 366) {
    const chrono::year_month_day parts(date);
    rules.annual[static_cast<unsigned>(parts.month())] |= bit(static_cast<unsigned>(parts.day()));
    if (date == last) return;
  }
}

void read_times(Scanner& in, Ranges<Duration>& times) {
  const Duration begin = read_time_of_day(in);
  if (!in.take("-") && !take_range_mark(in)) in.fail("'-' and the time at which the range ends");
  const Duration end = read_time_of_day(in);
  if (begin == end) throw InvalidInput("the range is empty; a whole day is 00:00-24:00");
  times.add({begin, begin < end ? end : 24h});
  if (end < begin) times.add({0h, end});
}

/// Reads a calendar and those that it builds on into one set of rules.
class CalendarReader {
 public:
  CalendarReader(const Calendar::Lookup& lookup, Zone::Lookup zones)
      : lookup_(lookup), zones_(std::move(zones)) {}

  /// `zone` is that of the calendar which builds on this one.
  void read_rules(std::string_view text, std::optional<Zone> zone) {
    check_length("calendar", text, longest_rules);
    const std::vector<std::string> lines = split_rules(text);
    if (const std::optional<Zone> own = own_zone(lines)) zone = own;

    Ranges<Duration> open_times;
    for (const std::string_view line : lines) {
      if (const auto names = after_keyword(line, "base")) {
        read_named(*names, zone);
      } else if (!after_keyword(line, "zone")) {
        reading("calendar rule", line, longest_rules,
                [&] { read_rule(plain(line), in_zone(zone), open_times); });
      }
    }
    if (!open_times.all().empty()) exclude_all_but(open_times, in_zone(zone).times_of_day);
  }

  void read_named(std::string_view names, const std::optional<Zone>& zone) {
    check_length("list of calendars", names, longest_rules);
    for (const std::string_view written : split(names, ",")) {
      const std::string name(trim(written));
      if (name.empty()) throw InvalidInput("a calendar's name is missing in " + excerpt(names));
      if (std::ranges::contains(path_, name)) {
        throw InvalidInput(fmt::format("calendars build on each other: {} -> {}", join(path_, " -> "), name));
      }
      if (!included_.emplace(name, zone ? zone->name() : "").second) continue;
      if (path_.size() == deepest_base || included_.size() > most_calendars) {
        throw InvalidInput(
            fmt::format("a calendar builds on at most {} others, {} deep", most_calendars, deepest_base));
      }
      const std::optional<std::string> text = lookup_ ? lookup_(name) : std::nullopt;
      if (!text) throw InvalidInput("no calendar is named " + excerpt(name));
      path_.push_back(name);
      reading("calendar", name, longest_rules, [&] { read_rules(*text, zone); });
      path_.pop_back();
    }
  }

  std::shared_ptr<const Calendar::Rules> result() {
    return std::make_shared<Calendar::Rules>(std::move(rules_));
  }

 private:
  std::optional<Zone> own_zone(const std::vector<std::string>& lines) const {
    std::optional<Zone> zone;
    for (const std::string_view line : lines) {
      if (const auto name = after_keyword(line, "zone")) {
        if (zone) throw InvalidInput("a calendar has one zone; for another, build on a second calendar");
        zone = zones_(*name);
      }
    }
    return zone;
  }

  static void exclude_all_but(const Ranges<Duration>& open_times, Ranges<Duration>& excluded) {
    Duration from = 0h;
    for (const auto& open : open_times.all()) {
      excluded.add({from, open.begin});
      from = open.end;
    }
    excluded.add({from, 24h});
  }

  Exclusions& in_zone(const std::optional<Zone>& zone) {
    const auto identity = [](const std::optional<Zone>& of) { return of ? &of->rules() : nullptr; };
    for (Exclusions& rules : rules_.exclusions) {
      if (identity(rules.zone) == identity(zone)) return rules;
    }
    return rules_.exclusions.emplace_back(Exclusions{zone});
  }

  void add_cron(Cron cron, Exclusions& rules) {
    if (++crons_ > most_calendar_crons) {
      throw InvalidInput(
          fmt::format("a calendar has at most {} cron and monthdays rules", most_calendar_crons));
    }
    if (!cron.has_seconds) cron.times.seconds = below(60);  // Five fields name whole minutes.
    rules.crons.push_back(std::move(cron));
  }

  void read_rule(std::string_view text, Exclusions& rules, Ranges<Duration>& open_times) {
    Scanner in(text);
    const std::string_view word = in.word();
    in.take(":");
    const auto each = [&](const auto& read, auto& into) {
      do {
        read(in, into);
      } while (in.take(",") && !in.done());
      in.expect_end();
    };
    if (word == "dates" || word == "date") {
      each(read_dates, rules.dates);
    } else if (word == "workdays") {
      each(read_dates, rules_.workdays);
    } else if (word == "annual") {
      each(read_annual, rules);
    } else if (word == "daily") {
      each(read_times, rules.times_of_day);
    } else if (word == "only") {
      each(read_times, open_times);
    } else if (word == "weekdays") {
      rules.weekdays |= read_weekdays(in);
      in.expect_end();
    } else if (word == "monthdays") {
      add_cron({{below(60), below(60), below(24)}, {parse_month_days(in.rest())}}, rules);
    } else if (word == "cron") {
      add_cron(parse_cron(in.rest()), rules);
    } else {
      const std::vector<std::string> known = {"dates", "annual", "monthdays", "weekdays", "daily",
                                              "only",  "cron",   "workdays",  "base",     "zone"};
      throw InvalidInput("a rule starts with one of " + join(known, ", ") + suggestion(word, known));
    }
  }

  const Calendar::Lookup& lookup_;
  Zone::Lookup zones_;
  Calendar::Rules rules_;
  std::vector<std::string> path_;  ///< The calendars being read, outermost first.
  std::set<std::pair<std::string, std::string>>
      included_;  ///< Each calendar, with the zone that it inherited.
  std::size_t crons_ = 0;
};

}  // namespace

std::optional<std::string> respell_calendar(std::string_view rules) {
  std::string text(rules);
  for (const std::string& line : split_rules(rules)) {
    const std::string cleaned = plain(line);
    Scanner in(cleaned);
    if (in.word() != "cron") continue;
    in.take(":");
    const std::optional<std::string> cron = respell_cron(in.rest());
    if (!cron) continue;
    // A comment may hold the same words, so the first match need not be the rule.
    const std::string_view written = trim(line);
    const std::string rule = "cron " + *cron;
    for (std::size_t at = 0; (at = text.find(written, at)) != std::string::npos; at += rule.size()) {
      text.replace(at, written.size(), rule);
    }
  }
  return text == rules ? std::nullopt : std::optional(text);
}

}  // namespace triggers

Calendar Calendar::parse(std::string_view rules, const Lookup& lookup) {
  triggers::CalendarReader reader(lookup, Zone::named);
  reader.read_rules(rules, std::nullopt);
  return Calendar(reader.result());
}

Calendar Calendar::named(std::string_view names, const Lookup& lookup, const Zone::Lookup& zones) {
  triggers::CalendarReader reader(lookup, zones);
  reader.read_named(names, std::nullopt);
  return Calendar(reader.result());
}

}  // namespace detent
