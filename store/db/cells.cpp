#include "cells.hpp"

#include "base/enum_names.hpp"

namespace detent::store {
namespace {

constexpr std::array<std::string_view, 3> presences{"present", "removed", "deleted"};
constexpr std::array<std::string_view, 4> origins{"added", "declared", "unnamed", "dropped"};

}  // namespace

std::vector<Id> distinct(std::vector<Id> ids) {
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

std::string_view to_string(Presence presence) { return presences.at(static_cast<std::size_t>(presence)); }
std::string_view to_string(Origin origin) { return origins.at(static_cast<std::size_t>(origin)); }

void read_cell(const Value& value, Presence& presence) {
  presence = parse_name<Presence>("a presence", presences, value.text());
}
void read_cell(const Value& value, Origin& origin) {
  origin = parse_name<Origin>("an origin", origins, value.text());
}

}  // namespace detent::store
