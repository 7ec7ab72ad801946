#include "readings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace detent::import {
namespace {

/// The crons that agree on something.
struct Camp {
  std::string reading;
  std::vector<std::string_view> crons;

  std::string names() const {
    if (crons.size() < 2) return std::string(crons.empty() ? "Detent" : crons.front());
    return fmt::format("{} and {}", fmt::join(crons.begin(), crons.end() - 1, ", "), crons.back());
  }
};

}  // namespace

std::string_view label_of(Cron cron) {
  constexpr std::array<std::string_view, 5> labels{"cron", "Debian's cron", "cronie", "BusyBox",
                                                   "supercronic"};
  return labels.at(static_cast<std::size_t>(cron));
}

void Readings::compare(int line, std::string_view subject, const Reading& reading) const {
  std::vector<Camp> camps{{reading(taken_)}};
  for (const auto& [name, cron] : cron_names) {
    const std::string text = reading(cron);
    if (text.empty()) continue;
    const auto camp = std::ranges::find(camps, text, &Camp::reading);
    (camp == camps.end() ? camps.emplace_back(text) : *camp).crons.push_back(label_of(cron));
  }
  if (camps.size() == 1) return;

  std::string note = fmt::format("{} {}, as in {}", subject, camps.front().reading, camps.front().names());
  for (const Camp& camp : std::span(camps).subspan(1))
    note += fmt::format("; in {} it {}", camp.names(), camp.reading);
  plan_.note(line, taken_ == Cron::any ? note + "; choose with --cron" : note);
}

}  // namespace detent::import
