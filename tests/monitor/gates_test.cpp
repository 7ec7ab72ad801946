#include "engine/execution/gates.hpp"

#include <doctest/doctest.h>

namespace detent::engine {

TEST_CASE("runs enter within the grant, and those that waited hear when to try again") {
  const store::TaskRow task{.id = 7, .task = {.concurrency = 5}};
  const store::ResourceName name = store::resources_of(task).front().name;
  const std::vector<store::Id> waiting{7};
  Gates gates;
  CHECK_FALSE(gates.try_enter(task));
  CHECK(gates.set_grant({name, 2}) == waiting);
  CHECK((gates.try_enter(task) && gates.try_enter(task)));
  CHECK_FALSE((gates.try_enter(task) || gates.try_enter(task)));
  CHECK(gates.leave(task) == waiting);

  // A smaller grant stops nothing, and lets nothing in until there is room under it.
  CHECK(gates.set_grant({name, 1}).empty());
  CHECK_FALSE(gates.try_enter(task));
  CHECK(gates.leave(task) == waiting);
  CHECK(gates.try_enter(task));
}

}  // namespace detent::engine
