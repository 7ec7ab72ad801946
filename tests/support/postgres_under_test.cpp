#include "postgres_server.hpp"
#include "store_under_test.hpp"

namespace detent::test {

StoreUnderTest::StoreUnderTest() : location_(PostgresServer::shared().new_schema()) {}

std::string StoreUnderTest::sql(const std::string& statements) const {
  return PostgresShell(location_)(statements);
}

}  // namespace detent::test
