#pragma once

#include <detent/definitions.hpp>
#include <detent/xml.hpp>

#include <unordered_map>

// One function for each child of <tasks>. Each reports what is wrong within its element and returns what it
// could read, so that one mistake does not make every reference to the element look like another.

namespace detent::xml {

/// What the elements of a file inherit.
struct FileDefaults {
  std::filesystem::path folder;
  std::string service = default_service;
  std::string zone;
};

/// The timers of a large file mostly share a few schedules, and parsing one costs more than reading its XML.
class ScheduleCache {
 public:
  /// The result lasts until the next call. Throws InvalidInput.
  const Schedule& parse(const std::string& text);

 private:
  std::unordered_map<std::string, Schedule> parsed_;
  std::optional<Schedule> latest_;  ///< Once there is no room for more.
};

struct Timer {
  Trigger trigger;
  int task_line = 0;
  int schedule_line = 0;
  std::optional<After> after;
};

Task read_task(const Node& element, const FileDefaults& defaults, Errors& errors);
Timer read_timer(const Node& element, const FileDefaults& defaults, ScheduleCache& schedules, Errors& errors);
NamedCalendar read_calendar(const Node& element, const FileDefaults& defaults, Errors& errors);

}  // namespace detent::xml
