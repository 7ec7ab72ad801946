#include "open.hpp"

#include <detent/error.hpp>
#include <detent/text.hpp>

#include <algorithm>
#include <array>
#include <atomic>

#include "sqlite/sqlite_database.hpp"

namespace detent::store {
namespace {

std::atomic<DatabaseOpener> postgres_opener = nullptr;

/// Whether it is meant for a server, in a form that is not a URL: libpq's keywords, or .NET's.
bool is_connection_string(const std::string& location) {
  constexpr std::array keywords{"host", "hostaddr", "port",    "dbname",
                                "user", "password", "service", "server"};
  const std::string text = lower(location);
  if (text.starts_with("postgresql:") || text.starts_with("postgres:"))
    return !text.substr(text.find(':')).starts_with("://");
  return std::ranges::any_of(split(text, " ;"), [&](std::string_view word) {
    return text.contains('=') && std::ranges::contains(keywords, word.substr(0, word.find('=')));
  });
}

}  // namespace

void set_postgres_opener(DatabaseOpener opener) { postgres_opener = opener; }

std::unique_ptr<Database> open_database(const std::string& location, const Opening& opening) {
  if (location.empty()) throw InvalidInput("the database's name is empty");
  if (is_connection_string(location))
    throw InvalidInput("a PostgreSQL database is named by a URL: postgresql://user@host:port/database");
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
