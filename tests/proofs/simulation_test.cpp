#include <doctest/doctest.h>
#include <fmt/format.h>

#include "simulation.hpp"

namespace detent::test {
namespace {

std::uint32_t from_environment(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? static_cast<std::uint32_t>(std::stoul(text)) : otherwise;
}

void run_stories(bool plans_ahead) {
  const std::uint32_t first = from_environment("DETENT_SEED", 1);
  const std::uint32_t seeds = from_environment("DETENT_SEEDS", std::getenv("DETENT_SEED") ? 1 : 100);
  const auto quick = intercept_store([](StoreOperation) { return StoreFault::none; });
  Model::Sightings sightings;
  std::set<RunStatus> seen;
  std::set<std::string> rules;
  for (std::uint32_t seed = first; seed < first + seeds; ++seed) {
    Simulation simulation(seed, plans_ahead);
    try {
      simulation.run(60);
    } catch (const std::exception& error) {
      FAIL_CHECK(
          fmt::format("DETENT_SEED={}: {}\n{}", seed, error.what(), seeds == 1 ? simulation.story() : ""));
    }
    for (const auto& [cursor, run] : simulation.model().records()) {
      seen.insert(run.status);
      rules.insert(run.rule);
    }
    for (const auto& [what, count] : simulation.model().sightings()) sightings[what] += count;
  }
  // Or the stories have become too tame to prove anything.
  if (seeds < 100) return;
  CHECK(seen.size() == 8);
  for (const char* rule : {"after", "alert", "backfill", "operator", "past", "excluded"})
    CHECK_MESSAGE(rules.contains(rule), rule);
  for (const char* what :
       {"a pause ended by itself", "a backfill was refused", "a record was pruned", "a trigger expired"})
    CHECK_MESSAGE(sightings.contains(what), what);
  CHECK(sightings.contains("an early claim") == plans_ahead);
  CHECK(sightings.contains("a claim past the limit") == plans_ahead);
}

TEST_CASE("the promises hold through random stories") { run_stories(false); }

TEST_CASE("the promises hold through random stories while nodes plan ahead") { run_stories(true); }

}  // namespace
}  // namespace detent::test
