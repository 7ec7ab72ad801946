// Random timelines against a slow, obvious model that walks the clock five minutes at a time.

#include "times.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <random>
#include <set>

using namespace detent;
using namespace detent::test;

namespace {

namespace chrono = std::chrono;
using WallTime = chrono::local_time<Duration>;

constexpr Duration grain = 5min;
constexpr int grains_a_day = 24h / grain;

struct Wall {
  WallTime time;
  chrono::local_days date = chrono::floor<chrono::days>(time);
  Duration of_day = time - date;
  chrono::year_month_day parts{date};
  int hour = static_cast<int>(of_day / 1h);
  int minute = static_cast<int>(of_day % 1h / 1min);
  int day = static_cast<int>(static_cast<unsigned>(parts.day()));
  int weekday = static_cast<int>(chrono::weekday(date).c_encoding());
};

WallTime wall_time(Instant instant, const Zone& zone) {
  return WallTime(instant.time_since_epoch() + zone.offset_at(instant));
}

/// When the clock first shows that time or a later one.
Instant first_reaching(WallTime time, const Zone& zone) {
  Instant instant(time.time_since_epoch() - 15h);
  while (wall_time(instant, zone) < time) instant += grain;
  return instant;
}

std::string clock_of(Duration time) { return fmt::format("{:02}:{:02}", time / 1h, time % 1h / 1min); }

const std::array<std::string, 7> day_names = {"sun", "mon", "tue", "wed", "thu", "fri", "sat"};

/// One random trigger, near a clock change, with every time that it should have in [`anchor`, `horizon`].
class Model {
 public:
  explicit Model(unsigned seed) : random_(seed) {
    const std::vector<std::pair<const char*, const char*>> changes = {
        {"America/New_York", "2027-03-14"},    {"America/New_York", "2041-11-03"},
        {"Europe/Berlin", "2027-10-31"},       {"Australia/Lord_Howe", "2027-04-04"},
        {"Australia/Lord_Howe", "2027-10-03"}, {"America/Santiago", "2027-04-04"},
        {"America/Santiago", "2027-09-05"},    {"America/Nuuk", "2040-03-25"},
        {"Asia/Kathmandu", "2028-02-29"},      {"UTC", "2027-12-31"}};
    const auto& [zone_name, date] = changes[pick(0, 9)];
    zone = Zone::named(zone_name);
    anchor = utc(date) - pick(0, 3 * grains_a_day) * grain;
    horizon = anchor + 5 * 24h;
    if (chance()) start = anchor + pick(-grains_a_day, grains_a_day) * grain;
    if (chance()) end = anchor + pick(0, 5 * grains_a_day) * grain;
    if (chance()) jitter = pick(1, 7'200'000) * 1ms;

    constexpr std::array kinds = {&Model::cron,   &Model::daily,    &Model::interval,
                                  &Model::window, &Model::one_shot, &Model::calendar_interval};
    (this->*kinds[seed % kinds.size()])();
    while (chance()) add_calendar_rule();
    std::erase_if(times, [&](Instant time) {
      return time < anchor || time > horizon || (start && time < *start) || (end && time > *end) ||
             std::ranges::any_of(exclusions_,
                                 [&](const auto& rule) { return rule({wall_time(time, zone)}); });
    });
  }

  int pick(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
  }

  std::string text;
  std::string calendar;
  Zone zone = Zone::utc();
  Instant anchor;
  Instant horizon;
  std::optional<Instant> start;
  std::optional<Instant> end;
  Duration jitter{};
  std::set<Instant> times;

 private:
  bool chance() { return pick(0, 2) == 0; }
  Duration time_of_day() { return pick(0, pick(0, 1) == 0 ? 48 : grains_a_day - 1) * grain; }
  Instant origin() const { return start.value_or(anchor); }

  /// Appends a cron field of a few values.
  std::set<int> field(int low, int high, int scale = 1) {
    std::set<int> values;
    for (int count = pick(1, 4); count > 0; --count) values.insert(pick(low, high) * scale);
    for (const int value : values) text += std::to_string(value) + ",";
    text.back() = ' ';
    return values;
  }

  /// Appends a field that starts with a star.
  std::set<int> starred(int high, int step) {
    text += fmt::format("*/{} ", step);
    std::set<int> values;
    for (int value = 0; value <= high; value += step) values.insert(value);
    return values;
  }

  /// Appends a repeat count, or none, and returns how many times that allows.
  int repeats(int most) {
    if (!chance()) return 1'000'000;
    const int count = pick(0, most);
    text += fmt::format(" repeat {}", count);
    return count + 1;
  }

  void walk_the_clock(bool follows_clock, const std::function<bool(const Wall&)>& matches) {
    WallTime reached = wall_time(anchor - 3h, zone);
    for (Instant instant = anchor - 3h; instant <= horizon; instant += grain) {
      const WallTime shown = wall_time(instant, zone);
      if (follows_clock && matches({shown})) times.insert(instant);
      for (; !follows_clock && reached <= shown; reached += grain) {
        if (matches({reached})) times.insert(instant);
      }
    }
  }

  void cron() {
    const std::set<int> minutes = chance() ? starred(59, 5 * pick(1, 6)) : field(0, 11, 5);
    const std::set<int> hours = chance() ? starred(23, pick(1, 3)) : field(0, chance() ? 23 : 3);
    const bool follows_clock = text.contains('*');
    text += "* * ";
    const std::set<int> weekdays = chance() ? field(0, 6) : starred(6, 1);
    walk_the_clock(follows_clock, [&](const Wall& wall) {
      return minutes.contains(wall.minute) && hours.contains(wall.hour) && weekdays.contains(wall.weekday);
    });
  }

  void daily() {
    const std::array chosen = {time_of_day(), time_of_day(), time_of_day()};
    text = fmt::format("daily {}, {}, {}", clock_of(chosen[0]), clock_of(chosen[1]), clock_of(chosen[2]));
    walk_the_clock(false, [&](const Wall& wall) { return std::ranges::contains(chosen, wall.of_day); });
  }

  void one_shot() {
    const WallTime time = wall_time(anchor, zone) + pick(24, 4 * grains_a_day) * grain;
    text = "at " + format_instant(Instant(time.time_since_epoch()), Zone::utc()).substr(0, 19);
    times.insert(first_reaching(time, zone));
  }

  void interval() {
    const Duration step = pick(300'000, 30'000'000) * 1ms;
    const Duration delay = pick(0, 50) * grain;
    text = fmt::format("every {} delay {}", format_duration(step), format_duration(delay));
    Instant time = start.value_or(anchor + delay);
    for (int left = repeats(50); left > 0 && time <= horizon; --left, time += step) times.insert(time);
  }

  void calendar_interval() {
    const bool monthly = chance();
    const int step = pick(1, 3);
    const std::optional<Duration> at = chance() ? std::optional(time_of_day()) : std::nullopt;
    text = fmt::format("every {} {}{}", step, monthly ? "months" : "days", at ? " at " + clock_of(*at) : "");
    horizon = anchor + (monthly ? 800 : 12) * 24h;
    const Wall first{wall_time(origin(), zone)};
    for (int left = repeats(5), k = 0; left > 0 && k < 30; k += step) {
      const chrono::year_month month = first.parts.year() / first.parts.month() + chrono::months(k);
      const chrono::local_days date =
          monthly ? chrono::local_days(month / std::min(first.parts.day(), (month / chrono::last).day()))
                  : first.date + chrono::days(k);
      const Instant time = k == 0 && !at ? origin() : first_reaching(date + at.value_or(first.of_day), zone);
      if (time >= origin() && times.insert(time).second) --left;
    }
  }

  void window() {
    const Duration step = pick(10, 300) * 1min;
    const Duration opens = time_of_day();
    const Duration closes = time_of_day();
    const int first_day = pick(0, 6);
    const int more_days = pick(0, 6);
    text = fmt::format("every {} from {} to {} on {}-{}", format_duration(step), clock_of(opens),
                       clock_of(closes), day_names[first_day], day_names[(first_day + more_days) % 7]);
    if (chance()) horizon = anchor + 45 * 24h;
    int left = repeats(100);
    for (auto date = Wall{wall_time(anchor - 72h, zone)}.date; date <= wall_time(horizon + 24h, zone);
         date += chrono::days(1)) {
      if ((Wall{date}.weekday - first_day + 7) % 7 > more_days) continue;
      const Instant last = first_reaching(date + closes + (closes < opens ? 24h : 0h), zone);
      for (Instant time = first_reaching(date + opens, zone); time <= last && left > 0; time += step) {
        if (time >= origin() && times.insert(time).second) --left;
      }
    }
  }

  void add_calendar_rule() {
    const auto add = [&](const std::string& rule, const std::function<bool(const Wall&)>& excludes) {
      calendar += rule + ";";
      exclusions_.push_back(excludes);
    };
    const Instant some_time = anchor + pick(0, 4) * 24h;
    const Wall some{wall_time(some_time, zone)};
    const std::string date = format_instant(some_time, zone).substr(0, 10);
    const Duration from = time_of_day();
    const Duration length = pick(1, grains_a_day - 1) * grain;
    const std::string range = clock_of(from) + "-" + clock_of((from + length) % 24h);
    const auto in_range = [=](const Wall& wall) { return (wall.of_day - from + 24h) % 24h < length; };
    switch (pick(0, 6)) {
      case 0:
        return add("dates " + date, [=](const Wall& wall) { return wall.date == some.date; });
      case 1:
        return add("annual " + date.substr(5), [=](const Wall& wall) {
          return wall.parts.month() == some.parts.month() && wall.day == some.day;
        });
      case 2:
        return add("monthdays " + date.substr(8), [=](const Wall& wall) { return wall.day == some.day; });
      case 3:
        return add("weekdays " + day_names[some.weekday],
                   [=](const Wall& wall) { return wall.weekday == some.weekday; });
      case 4:
        return add("daily " + range, in_range);
      case 5:
        return add("cron 10-39 */2 * * *", [](const Wall& wall) {
          return wall.hour % 2 == 0 && wall.minute >= 10 && wall.minute < 40;
        });
      default:
        if (!calendar.contains("only")) add("only " + range, std::not_fn(in_range));
    }
  }

  std::mt19937 random_;
  std::vector<std::function<bool(const Wall&)>> exclusions_;
};

}  // namespace

TEST_CASE("every kind of timeline agrees with the slow model") {
  std::size_t times_seen = 0;
  for (unsigned seed = 0; seed < 900; ++seed) {
    Model model(seed);
    INFO("seed ", seed, ": ", model.text, " in ", model.zone.name(), " except ", model.calendar);
    const Schedule schedule = Schedule::parse(model.text);
    const Calendar calendar = Calendar::parse(model.calendar);
    const Timeline timeline{schedule,    model.zone, model.anchor,
                            model.start, model.end,  model.calendar.empty() ? nullptr : &calendar,
                            model.jitter};

    std::vector<Instant> expected(std::from_range, model.times);
    for (Instant& time : expected) time += model.jitter;
    const Instant horizon = model.horizon + model.jitter;
    std::optional<Instant> time = timeline.first();
    for (const Instant wanted : expected) {
      REQUIRE(time == wanted);
      time = timeline.next_after(wanted);
    }
    REQUIRE((!time || *time > horizon));
    times_seen += expected.size();

    const auto any_instant = [&] {
      const Duration offset = model.pick(1, static_cast<int>((model.horizon - model.anchor) / grain)) * grain;
      return model.anchor + model.jitter + offset - model.pick(0, 1) * 1ms;
    };
    for (int i = 0; i < 8; ++i) {
      const auto [from, to] = std::minmax({any_instant(), any_instant()});
      const auto first = std::ranges::upper_bound(expected, from);
      const auto past = std::ranges::upper_bound(expected, to);
      if (first != expected.end()) REQUIRE(timeline.next_after(from) == *first);
      REQUIRE(timeline.count_between(from, to, 100'000) == past - first);
      REQUIRE(timeline.last_between(from, to) == (first == past ? std::nullopt : std::optional(*(past - 1))));
    }
  }
  CHECK(times_seen > 10'000);
}
