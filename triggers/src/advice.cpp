// Other schedulers' spellings. They are refused rather than read, since most carry a zone, a start or a
// random offset, which here are the trigger's options.

#include "advice.hpp"

#include "spelling.hpp"
#include "words.hpp"

#include <detent/text.hpp>

#include <fmt/format.h>

#include <map>

namespace detent::triggers {
namespace {

using Advice = std::optional<std::string>;

/// A translation is offered only if it is sound, and otherwise the example.
std::string write_instead(std::string_view translation, std::string_view example) {
  return is_schedule(translation) ? fmt::format("write '{}'", translation)
                                  : fmt::format("write a schedule such as '{}'", example);
}

std::optional<std::string_view> between(std::string_view opening, std::string_view text,
                                        std::string_view closing) {
  if (!text.starts_with(opening)) return std::nullopt;
  text.remove_prefix(opening.size());
  if (!text.ends_with(closing)) return std::nullopt;
  return trim(text.substr(0, text.size() - closing.size()));
}

Advice on_quotes(std::string_view text) {
  constexpr std::array<std::string_view, 5> openings = {"'", "\"", "`", "\u2018", "\u201c"};
  if (std::ranges::none_of(openings, [&](std::string_view quote) { return text.starts_with(quote); })) {
    return std::nullopt;
  }
  return "the quotes became part of the schedule; leave them out";
}

Advice on_aws(std::string_view text) {
  if (const auto rate = between("rate(", text, ")")) {
    // AWS's day is 24 hours, where `every 2 days` would hold the local time.
    const auto days = to_integer(rate->substr(0, rate->find(" day")));
    return "that is an AWS rate; " +
           write_instead(days ? fmt::format("every {}d", *days) : fmt::format("every {}", *rate), "every 5m");
  }
  constexpr std::string_view in_utc = ", and set the zone option to UTC, unless AWS was given another zone";
  if (const auto time = between("at(", text, ")")) {
    return fmt::format("that is an AWS one-time schedule; {}{}",
                       write_instead("at " + upper(*time), "at 2027-03-01T09:00"), in_utc);
  }
  const auto wrapped = between("cron(", text, ")");
  const std::vector<std::string_view> fields = split(wrapped.value_or(text), " ");
  const std::string with_seconds = "0 " + upper(wrapped.value_or(text));
  const bool has_aws_fields = fields.size() == 6 && (fields[2] == "?" || fields[4] == "?");
  if (!wrapped && !(has_aws_fields && is_schedule(with_seconds))) return std::nullopt;
  return fmt::format("{} AWS's cron, which has a year and no seconds; {}{}{}",
                     wrapped ? "that is" : "'?' goes in the fourth or sixth field, unless that is",
                     wrapped ? "" : "if so, ",
                     write_instead(has_aws_fields ? with_seconds : "", "0 30 6 * * ? *"), in_utc);
}

/// `h`, `h(0-29)` or either with a step, as the lowest values that Jenkins could pick.
std::string without_hash(std::string_view item, std::string_view least) {
  const std::string_view hash = item.substr(0, item.find('/'));
  const std::string_view step = item.substr(hash.size());
  if (hash == "h") return step.empty() ? std::string(least) : fmt::format("*{}", step);
  const auto range = between("h(", hash, ")");
  if (!range) return std::string(item);
  return fmt::format("{}{}", step.empty() ? range->substr(0, range->find('-')) : *range, step);
}

Advice on_jenkins(std::string_view text) {
  const std::vector<std::string_view> written = split(text, " ");
  if (written.size() < 5) return std::nullopt;
  const std::size_t day = written.size() == 5 ? 2 : 3;
  std::vector<std::string> fields;
  for (const std::string_view field : written) {
    const bool from_one = fields.size() == day || fields.size() == day + 1 || fields.size() == 5;
    std::vector<std::string> items;
    for (const std::string_view item : split(field, ","))
      items.push_back(without_hash(item, from_one ? "1" : "0"));
    fields.push_back(join(items, ","));
  }
  const std::string lowest = join(fields, " ");
  if (lowest == text || !is_schedule(lowest)) return std::nullopt;
  return fmt::format(
      "H is Jenkins's way to spread the load; write '{}', and set the jitter option to spread it",
      upper(lowest));
}

/// `every` and the period, for an ISO 8601 duration.
std::string every_iso_period(std::string_view period) {
  if (const auto months = to_integer(between("p", period, "m").value_or(""))) {
    return "every " + counted(*months, "month");
  }
  if (const auto years = to_integer(between("p", period, "y").value_or(""))) {
    return "every " + counted(*years, "year");
  }
  return "every " + upper(period);
}

Advice on_iso_8601(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, "/");
  Scanner in(parts.front());
  const std::string_view letters = in.word();
  if ((letters == "p" || letters == "pt") && in.at_digit()) {
    return "that is an ISO 8601 duration; " + write_instead(every_iso_period(text), "every 20m");
  }
  const std::optional<std::int64_t> runs = to_integer(in.digits());
  if (letters != "r" || !in.done() || parts.size() == 1) return std::nullopt;

  const auto period =
      std::ranges::find_if(parts, [](std::string_view part) { return part.starts_with('p'); });
  std::string schedule = period == parts.end() ? "" : every_iso_period(*period);
  if (runs) schedule += fmt::format(" repeat {}", *runs - 1);
  std::string advice =
      "that is an ISO 8601 repeating interval; " + write_instead(schedule, "every 1h repeat 4");
  if (parts.size() == 3) {
    const bool ends = period == parts.begin() + 1;
    advice += fmt::format(", and set the {} option to {}", ends ? "end" : "start",
                          excerpt(upper(parts[ends ? 2 : 1])));
  }
  return advice;
}

Advice on_icalendar(std::string_view text) {
  if (!text.contains("freq=")) return std::nullopt;
  return "that is an iCalendar rule; write a schedule such as 'every mon, wed at 09:00' or 'every 2 weeks'";
}

/// Detent's cron for systemd's `[WEEKDAYS] [[YEAR-]MONTH-DAY] [HOUR:MINUTE[:SECOND]]`. It may be unsound.
std::string cron_for_systemd(std::string_view event) {
  std::string weekdays = "*";
  std::vector<std::string_view> date;
  std::vector<std::string_view> time = {"0", "0"};
  std::optional<std::int64_t> from_end;
  for (const std::string_view word : split(event, " ")) {
    if (word.contains(':')) {
      time = split(word, ":");
    } else if (weekday_named(Scanner(word).word())) {
      weekdays = word.substr(0, word.find_last_not_of(',') + 1);
    } else {
      if (!date.empty()) return "";
      date = split(word, "-~");
      if (!word.contains('~')) continue;
      from_end = to_integer(date.back());
      if (!from_end) return "";
    }
  }
  if (time.size() == 2) time.emplace_back("0");
  if (date.empty()) date = {"*", "*"};
  if (date.size() == 2) date.insert(date.begin(), "*");
  if (time.size() != 3 || date.size() != 3) return "";

  const std::string day = !from_end       ? std::string(date[2])
                          : from_end == 1 ? "l"
                                          : fmt::format("l-{}", *from_end - 1);
  std::string cron = upper(fmt::format("{} {} {} {} {}", time[1], time[0], day, date[1], weekdays));
  if (date[0] != "*") {
    cron = fmt::format("{} {} {}", time[2], cron, date[0]);
  } else if (day != "*" && weekdays != "*") {
    cron = fmt::format("spring {} {}", time[2], cron);  // Both day fields must match.
  } else if (to_integer(time[2]) != 0) {
    cron = fmt::format("{} {}", time[2], cron);
  }
  for (auto at = cron.find(".."); at != std::string::npos; at = cron.find("..")) cron.replace(at, 2, "-");
  return cron;
}

Advice on_systemd(std::string_view text) {
  const std::map<std::string_view, std::string_view> shorthands = {
      {"minutely", "* * * * *"},       {"hourly", "@hourly"},   {"daily", "@daily"},
      {"weekly", "0 0 * * MON"},       {"monthly", "@monthly"}, {"quarterly", "0 0 1 */3 *"},
      {"semiannually", "0 0 1 1,7 *"}, {"yearly", "@yearly"},   {"annually", "@yearly"}};
  Scanner in(text);
  const bool has_key = in.take("oncalendar") && in.take("=");
  if (const auto word = shorthands.find(in.rest()); word != shorthands.end()) {
    return fmt::format("that word alone is systemd's; for its meaning there, write '{}'", word->second);
  }
  const std::string cron = cron_for_systemd(in.rest());
  const bool has_marks = text.contains("*-") || text.contains("*:") || text.contains(":*");
  const bool has_few_words = std::ranges::count(text, ' ') < 3;
  if (!has_key && !(has_few_words && (has_marks || (text.contains(':') && is_schedule(cron)))))
    return std::nullopt;
  return "that is systemd's OnCalendar; " + write_instead(cron, "30 6 * * TUE");
}

Advice on_first_word(std::string_view text) {
  Scanner in(text);
  if (in.take("every day ") && is_schedule(fmt::format("daily {}", in.rest()))) {
    return fmt::format("write 'daily {}'", in.rest());
  }
  for (const std::string_view word : {"at", "daily", "every"}) {
    const std::string whole = fmt::format("{} {}", word, text);
    if (is_schedule(whole))
      return fmt::format("its first word is missing; write '{}'", word == "at" ? "at " + upper(text) : whole);
  }
  return std::nullopt;
}

/// `text` is plain.
Advice on_spelling(std::string_view text) {
  for (const auto advise :
       {on_quotes, on_aws, on_jenkins, on_iso_8601, on_icalendar, on_first_word, on_systemd}) {
    if (Advice advice = advise(text)) return advice;
  }
  return std::nullopt;
}

/// Removes `CRON_TZ=ZONE` from the start of the text, or a zone's name from its end, and returns the zone.
std::string_view take_zone(std::string_view& text) {
  const std::string_view first = text.substr(0, text.find_first_of(" \t\r\n"));
  if (lower(first).starts_with("cron_tz=") || lower(first).starts_with("tz=")) {
    text = trim(text.substr(first.size()));
    return first.substr(first.find('=') + 1);
  }
  const std::string_view last = text.substr(text.rfind(' ') + 1);
  const std::string name = lower(last);
  Scanner in(name);
  const std::string_view region = in.word();
  const bool is_region = !region.empty() && !weekday_named(region) && !month_named(region);
  const bool is_zone = name == "utc" || name == "gmt" || (is_region && in.take("/") && !in.word().empty());
  if (!is_zone || last == first) return "";
  text = trim(text.substr(0, text.size() - last.size()));
  return last;
}

}  // namespace

std::optional<std::string> advice_on_schedule(std::string_view text) {
  text = trim(text);
  if (text.size() > longest_value) return std::nullopt;
  const std::string_view zone = take_zone(text);
  const std::string cleaned = plain(text);
  if (zone.empty()) return on_spelling(cleaned);
  const Advice advice =
      is_schedule(text) ? "a schedule holds no zone; write " + excerpt(text) : on_spelling(cleaned);
  return fmt::format("{}, and set the zone option to {}",
                     advice.value_or("a schedule holds no zone; leave it out"), excerpt(zone));
}

}  // namespace detent::triggers
