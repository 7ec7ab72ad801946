#include <sqlite3.h>

#include <memory>
#include <stdexcept>

#include "store_under_test.hpp"

namespace detent::test {

StoreUnderTest::StoreUnderTest() : location_(scratch_ / "tasks.db") {}

void StoreUnderTest::restore(const std::string& name) const {
  scratch_.write("tasks.db", read_file(DETENT_SOURCE_DIR "/tests/proofs/formats/" + name + ".db"));
}

std::string StoreUnderTest::schema() const {
  return sql(R"(
SELECT t.name, c.name, c.type, c."notnull", c.pk FROM sqlite_schema t, pragma_table_info(t.name) c
WHERE t.type = 'table' ORDER BY 1, 2;
SELECT name, replace(replace(sql, ' ', ''), char(10), '') FROM sqlite_schema WHERE type <> 'table' ORDER BY name;
PRAGMA user_version)");
}

std::string StoreUnderTest::sql(const std::string& statements) const {
  sqlite3* opened = nullptr;
  sqlite3_open_v2(location_.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> db(opened, sqlite3_close);
  sqlite3_busy_timeout(opened, 10'000);
  std::string rows;
  const auto add_row = [](void* context, int count, char** values, char** /*names*/) {
    auto& text = *static_cast<std::string*>(context);
    for (int index = 0; index < count; ++index) {
      text.append(index == 0 ? "" : "|").append(values[index] != nullptr ? values[index] : "");
    }
    text += '\n';
    return 0;
  };
  if (sqlite3_exec(opened, statements.c_str(), add_row, &rows, nullptr) != SQLITE_OK) {
    throw std::runtime_error(sqlite3_errmsg(opened));
  }
  if (!rows.empty()) rows.pop_back();
  return rows;
}

}  // namespace detent::test
