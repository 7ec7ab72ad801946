#pragma once

#include "cli/site.hpp"

#include <nlohmann/json.hpp>

namespace detent::test {

/// What `--json` printed. Throws unless each line is valid JSON.
inline std::vector<nlohmann::json> objects(const std::string& output) {
  std::vector<nlohmann::json> result;
  for (const auto& line : lines_of(output)) result.push_back(nlohmann::json::parse(line));
  return result;
}

/// These fields of each object, with spaces between fields and commas between objects.
inline std::string fields(const std::string& output, const Words& names) {
  Words rows;
  for (const auto& object : objects(output)) {
    Words values;
    for (const auto& name : names) {
      values.push_back(object.at(name).is_string() ? object[name].get<std::string>() : object[name].dump());
    }
    rows.push_back(fmt::to_string(fmt::join(values, " ")));
  }
  return fmt::to_string(fmt::join(rows, ", "));
}

}  // namespace detent::test
