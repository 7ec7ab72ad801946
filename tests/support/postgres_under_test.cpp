#include <regex>

#include "postgres_server.hpp"
#include "store_under_test.hpp"

namespace detent::test {

StoreUnderTest::StoreUnderTest() : location_(PostgresServer::shared().new_schema()) {}

void StoreUnderTest::restore(const std::string& name) const {
  const std::string dump = read_file(DETENT_SOURCE_DIR "/tests/proofs/formats/" + name + ".pgsql");
  sql(std::regex_replace(dump, std::regex("the_store"), sql("SELECT current_schema()")));
}

std::string StoreUnderTest::schema() const {
  const std::string definitions = sql(R"(
SELECT table_name, column_name, data_type, collation_name, is_nullable FROM information_schema.columns
WHERE table_schema = current_schema() ORDER BY 1, 2;
SELECT relname, reloptions, pg_get_indexdef(oid), pg_get_viewdef(oid) FROM pg_class
WHERE relnamespace = current_schema()::regnamespace ORDER BY 1;
SELECT proname, prosrc, proconfig FROM pg_proc WHERE pronamespace = current_schema()::regnamespace ORDER BY 1;
SELECT version FROM detent_format)");
  return std::regex_replace(definitions, std::regex(sql("SELECT current_schema()")), "the_store");
}

std::string StoreUnderTest::sql(const std::string& statements) const {
  return PostgresShell(location_)(statements);
}

}  // namespace detent::test
