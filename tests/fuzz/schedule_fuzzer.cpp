// The input is `SCHEDULE|CALENDAR|ZONE`. It is refused, or gives a timeline whose answers agree with each
// other.

#include <detent/error.hpp>
#include <detent/timeline.hpp>

#include <cstdint>
#include <cstdlib>

namespace {

using namespace detent;

std::string_view take_part(std::string_view& text) {
  const std::string_view part = text.substr(0, text.find('|'));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

void require(bool holds) {
  if (!holds) std::abort();
}

void check_times(const Timeline& timeline) {
  const std::optional<Instant> first = timeline.first();
  if (!first) return;
  Instant last = *first;
  for (int count = 1; count <= 4; ++count) {
    const std::optional<Instant> next = timeline.next_after(last);
    if (!next) return;
    require(*next > last);
    require(timeline.count_between(*first, *next, 100) == count);
    require(timeline.last_between(*first, *next) == next);
    last = *next;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace std::chrono;
  std::string_view text(reinterpret_cast<const char*>(data), size);
  try {
    const Schedule schedule = Schedule::parse(take_part(text));
    require(!schedule.describe().empty());
    const Calendar calendar =
        Calendar::parse(take_part(text), [](std::string_view name) { return std::string(name); });
    const Zone zone = Zone::named(text.empty() ? "America/New_York" : text);
    const Instant anchor = sys_days(2027y / March / 14);
    // The end keeps short the search of a calendar that excludes every time.
    check_times({schedule, zone, anchor, {}, anchor + days(2), &calendar});
    check_times({schedule, zone, anchor});
  } catch (const InvalidInput&) {
    return 0;
  }
  return 0;
}
