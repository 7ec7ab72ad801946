#pragma once

#include "cron.hpp"

#include <string>
#include <string_view>
#include <vector>

// Times and schedules, put into words.

namespace detent::triggers {

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// `2027-03-01`.
std::string date_text(Date date);
/// `09:00`. Seconds and milliseconds show where they are not zero.
std::string clock_text(Duration time_of_day, bool always_seconds = false);
/// `+08:00`.
std::string offset_text(chrono::seconds offset);

/// "1 hour 30 minutes".
std::string duration_words(Duration duration);
/// "every minute", "every 1 hour 30 minutes", from the words for the period.
std::string every_words(std::string_view period);
/// "on weekdays", "on Monday and Friday", "every day".
std::string weekdays_words(Bits weekdays);
/// "at 09:00 and 17:30".
std::string times_words(const std::vector<Duration>& times_of_day);
/// "every 15 minutes from 09:00 to 17:45 on weekdays".
std::string cron_words(const Cron& cron);

}  // namespace detent::triggers
