#include "engine/monitor/priority_queue.hpp"

#include <doctest/doctest.h>

#include <random>
#include <set>

TEST_CASE("the queue agrees with a sorted set, however ordered its input is") {
  struct Item {
    unsigned value;
    bool comes_after(const Item& other) const { return value > other.value; }
  };
  for (const unsigned disorder : {1, 5, 1000}) {
    std::minstd_rand random(disorder);
    detent::engine::PriorityQueue<Item> queue;
    std::multiset<unsigned> expected;
    for (unsigned step = 0; step < 3000; ++step) {
      REQUIRE(queue.empty() == expected.empty());
      if (!expected.empty() && random() % 100 < 48) {
        REQUIRE(queue.pop().value == expected.extract(expected.begin()).value());
      } else {
        queue.push({*expected.insert(step + random() % disorder)});
      }
    }
    std::multiset<unsigned> rest;
    queue.drain([&](const Item& item) { rest.insert(item.value); });
    CHECK((rest == expected && queue.empty()));
  }
}
