#include <fmt/format.h>

#include "rig.hpp"
#include "support/sample_fields.hpp"

namespace detent::test {
namespace {

Declaration declaration_of(const Task& task) { return {.tasks = {task}}; }
Declaration declaration_of(const Trigger& trigger) {
  return {.tasks = {{.name = "t", .class_name = "noop"}},
          .triggers = {trigger},
          .calendars = {{.name = "holidays", .rules = "annual 12-25"}}};
}

Task stored(Rig& rig, const Task&) { return rig->tasks().at(0).task; }
Trigger stored(Rig& rig, const Trigger&) { return rig->trigger("t").trigger; }

TEST_CASE_TEMPLATE("each field is stored, counts as a change, and can be edited in its view", Definition,
                   Task, Trigger) {
  const std::string_view view = std::is_same_v<Definition, Task> ? "tasks" : "triggers";
  for (const Field<Definition>& field : fields<Definition>()) {
    INFO(std::string(field.name));
    const Definition plain = plain_for(field);
    const Definition sample = sample_for(field);
    Rig rig;
    rig->declare(declaration_of(plain));
    CHECK(rig->declare(declaration_of(sample)).changed == 1);
    CHECK(rig->declare(declaration_of(sample)).changed == 0);
    CHECK((stored(rig, sample) == sample));

    const std::string shown = rig.store.sql(fmt::format("SELECT {} FROM {}", field.column, view));
    rig->declare(declaration_of(plain));
    CHECK((stored(rig, plain) == plain));
    rig.store.sql(fmt::format("UPDATE {} SET {} = '{}'", view, field.column, shown));
    CHECK((stored(rig, sample) == sample));
    CHECK(rig.store.sql(fmt::format("SELECT problem FROM {}", view)) == "");
  }
}

TEST_CASE("a number that is too large for its field is a problem, not another number") {
  Rig rig;
  rig.add("job", "every 1h");
  rig.store.sql("UPDATE triggers SET priority = 4294967297");
  CHECK(rig->trigger("job").problem == Has("priority: '4294967297' is not a whole number from"));
  rig.store.sql("UPDATE tasks SET retries = 4294967297");
  CHECK(rig->tasks().at(0).problem == Has("retries: '4294967297' is not a whole number from 0 to 1000000"));
}

TEST_CASE("an operator's text stays as it was written, whatever else happens to its row") {
  Rig rig;
  rig.add("job", "every 1h");
  rig.store.sql("UPDATE triggers SET jitter = '90 S', misfire = 'sooner'; UPDATE tasks SET timeout = 'soon'");
  for (const Target& target : {Target::task("job"), Target::trigger("job")}) {
    rig->pause(target);
    rig->resume(target);
  }
  CHECK(rig.store.sql("SELECT jitter, misfire FROM triggers; SELECT timeout FROM tasks") ==
        "90 S|sooner\nsoon");
}

}  // namespace
}  // namespace detent::test
