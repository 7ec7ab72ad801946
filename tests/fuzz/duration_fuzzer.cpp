// Durations and instants: any text is refused, or gives a value that survives being written and read again.

#include <detent/error.hpp>
#include <detent/zone.hpp>

#include <cstdint>
#include <cstdlib>

namespace {

template <class Read, class Write>
void check_round_trip(std::string_view text, const Read& read, const Write& write) {
  decltype(read(text)) value;
  try {
    value = read(text);
  } catch (const detent::InvalidInput&) {
    return;
  }
  if (read(write(value)) != value) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace detent;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  static const Zone zone = Zone::named("America/St_Johns");
  check_round_trip(text, parse_duration, format_duration);
  check_round_trip(
      text, [](std::string_view written) { return parse_instant(written, zone); },
      [](Instant instant) { return format_instant(instant, Zone::utc()); });
  return 0;
}
