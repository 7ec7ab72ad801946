#include "open.hpp"

#include <detent/error.hpp>

#include <atomic>

#include "sqlite/sqlite_database.hpp"

namespace detent::store {
namespace {

std::atomic<DatabaseOpener> postgres_opener = nullptr;

}  // namespace

void set_postgres_opener(DatabaseOpener opener) { postgres_opener = opener; }

std::unique_ptr<Database> open_database(const std::string& location, const Opening& opening) {
  if (location.empty()) throw InvalidInput("the database's name is empty");
  const auto scheme_end = location.find("://");
  if (scheme_end == std::string::npos) return open_sqlite(location, opening);
  // The rest of a URL stays out of messages, since it may hold a password.
  const std::string scheme = location.substr(0, scheme_end);
  if (scheme != "postgresql" && scheme != "postgres") {
    throw InvalidInput("a database is a file or a postgresql:// URL, not a " + scheme + ":// one");
  }
  const DatabaseOpener opener = postgres_opener;
  if (opener == nullptr) {
    throw InvalidInput("for a postgresql:// URL, link detent::postgres and call detent::enable_postgres()");
  }
  return opener(location, opening);
}

}  // namespace detent::store
