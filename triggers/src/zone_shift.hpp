#pragma once

#include <detent/timeline.hpp>

namespace detent::triggers {

/// Where one of a schedule's times lies once its zone has other rules: 09:00 on that date is still 09:00.
/// Nothing if `time` is not one of the schedule's. It disregards the calendar and the end.
std::optional<Instant> counterpart(const Timeline& before, const Zone& after, Instant time);

}  // namespace detent::triggers
