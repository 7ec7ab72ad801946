#include "plan.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace detent::import {
namespace {

constexpr std::size_t most_plan_bytes = 256 << 20;

std::size_t weight(const Params& params) {
  constexpr std::size_t entry_bytes = 100;
  std::size_t bytes = 0;
  for (const auto& [name, value] : params) bytes += entry_bytes + name.size() + value.size();
  return bytes;
}

}  // namespace

void Plan::add(Task task, int line) {
  spend(sizeof task + weight(task.env) + weight(task.params) + task.command.size() + task.description.size() +
            task.shell.size() + task.dir.size(),
        line);
  if (errors.check(line, [&] { validate(task); })) tasks.push_back(std::move(task));
}

void Plan::add(Timer timer, int line) {
  spend(sizeof timer + weight(timer.trigger.params), line);
  if (errors.check(line, [&] { validate(timer.trigger); })) timers.push_back(std::move(timer));
}

// A crontab's variables are copied into each later job, so a small file can make a very large plan.
void Plan::spend(std::size_t bytes, int line) {
  bytes_ += bytes;
  if (bytes_ > most_plan_bytes) {
    errors.fail(line, fmt::format("over the limit of {} MiB of imported definitions", most_plan_bytes >> 20));
  }
}

std::string UniqueNames::take(std::string wanted) {
  std::ranges::replace_if(
      wanted, [](unsigned char c) { return c == '/' || c == '*' || c < ' ' || c == 0x7F; }, '-');
  std::string name = wanted;
  while (!uses_.emplace(name, 1).second) name = fmt::format("{}-{}", wanted, ++uses_[wanted]);
  return name;
}

}  // namespace detent::import
