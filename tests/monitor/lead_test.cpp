#include "engine/monitor/lead.hpp"

#include <doctest/doctest.h>

using namespace std::chrono_literals;

TEST_CASE("claims are made further ahead while exchanges are slow, up to a bound") {
  detent::engine::Lead lead(true);
  lead.note_exchange(1ms);
  CHECK(lead.whole() == 20ms);
  lead.note_exchange(30ms);
  CHECK(lead.half() > 30ms);
  lead.note_exchange(1h);
  CHECK(lead.whole() == 200ms);
  for (int exchange = 0; exchange < 20; ++exchange) lead.note_exchange(1ms);
  CHECK(lead.whole() == 20ms);
}
