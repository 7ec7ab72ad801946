#pragma once

#include <fmt/format.h>

#include "store/db/cells.hpp"

// The `scope` of a row of detent_holds.

namespace detent::store::hold_key {

inline constexpr const char* of_all = "all";
inline std::string of_service(std::string_view service) { return fmt::format("service:{}", service); }
inline std::string of_task(Id task) { return fmt::format("task:{}", task); }
inline std::string of_trigger(Id trigger) { return fmt::format("trigger:{}", trigger); }

}  // namespace detent::store::hold_key
