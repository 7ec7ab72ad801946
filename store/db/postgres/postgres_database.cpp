#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <detent/postgres.hpp>

#include "base/file_lock.hpp"
#include "postgres_connection.hpp"
#include "postgres_dialect.hpp"
#include "store/db/open.hpp"

namespace detent::store::postgres {
namespace {

class PostgresDatabase final : public Database, private Liveness {
 public:
  PostgresDatabase(const std::string& url, const Opening& opening)
      : address_(url), first_(std::make_unique<PostgresConnection>(address_, "")) {
    require_utf8();
    schema_ = choose_schema();
    first_->confine_to(schema_);
    if (!format(*first_) && !opening.create)
      refuse(fmt::format("there is no Detent store in schema '{}'", schema_));
  }

  std::unique_ptr<Connection> connect() override {
    return first_ ? std::move(first_) : std::make_unique<PostgresConnection>(address_, schema_);
  }

  const std::string& location() const override { return address_.shown; }
  std::vector<std::string> secret_variables() const override { return {"PGPASSWORD"}; }
  const Dialect& dialect() const override { return postgres::dialect(); }
  const Liveness& liveness() const override { return *this; }

  std::optional<std::int64_t> format(Connection& connection) const override {
    std::vector<std::string> names;
    connection.query(
        "SELECT relname FROM pg_class WHERE relnamespace = quote_ident(?1)::regnamespace "
        "AND relname IN ('detent_format', 'detent_store', 'runs', 'tasks', 'triggers') ORDER BY relname",
        {schema_}, [&](Values row) { names.emplace_back(row[0].text()); });
    if (names.empty()) return std::nullopt;
    if (names.front() != "detent_format") {
      refuse(
          fmt::format("'{}' in schema '{}' belongs to another program; give Detent a schema of its own, with "
                      "CREATE SCHEMA detent and ?schema=detent in the URL",
                      names.front(), schema_));
    }
    const std::int64_t format = connection.integer("SELECT version FROM detent_format").value_or(0);
    check_format(address_.shown, format);
    return format;
  }

 private:
  bool has_leases() const override { return true; }
  std::optional<Instant> server_time(Connection& connection) const override {
    return Instant(Duration(connection.integer("SELECT " + dialect().now()).value_or(0)));
  }
  /// A node on this machine is known to be dead before its lease is over.
  bool is_dead(std::string_view token, bool has_lease_expired) const override {
    return has_lease_expired || probe_lock(*journal_path(token)) == FileLock::free;
  }

  // A journal says which claims may run again, so nobody else may be able to write one.
  std::optional<std::filesystem::path> journal_path(std::string_view token) const override {
    const char* temporary = std::getenv("TMPDIR");
    const auto folder =
        std::filesystem::path(temporary != nullptr && *temporary == '/' ? temporary : "/tmp") /
        fmt::format("detent-{}", geteuid());
    mkdir(folder.c_str(), 0700);
    struct stat status{};
    if (lstat(folder.c_str(), &status) == 0 && (status.st_uid != geteuid() || (status.st_mode & 077) != 0)) {
      throw StoreError(folder.string() + " is not this user's alone; remove it, or set TMPDIR");
    }
    return folder / ("node-" + std::filesystem::path(token).filename().string());
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw StoreError(fmt::format("{}: {}", address_.shown, cause));
  }

  /// Any other encoding would refuse some job's output, and with it the job's outcome.
  void require_utf8() {
    first_->query("SELECT current_setting('server_encoding')", {}, [&](Values row) {
      if (row[0].text() != "UTF8" && row[0].text() != "SQL_ASCII")
        refuse(fmt::format("the database's encoding is {}, and Detent needs UTF8", row[0].text()));
    });
  }

  /// The one that the user named, or else the only one that could be meant.
  std::string choose_schema() {
    if (const std::string& named = address_.schema; !named.empty()) {
      if (!first_->integer("SELECT 1 FROM pg_namespace WHERE nspname::text = ?1", {named}))
        refuse(fmt::format("there is no schema '{}'; make it with CREATE SCHEMA", named));
      return named;
    }
    if (first_->asks_for_search_path()) {
      if (!first_->integer("SELECT 1 FROM pg_settings WHERE name = 'search_path' AND source = 'client'"))
        refuse("the search path in its options did not reach the server; name the schema with ?schema=NAME");
      return first_in_search_path();
    }
    std::vector<std::string> stores;
    std::vector<std::string> in_path;
    first_->query(R"(
SELECT nspname, nspname = ANY (current_schemas(false)) FROM pg_class t JOIN pg_namespace n ON n.oid = relnamespace
WHERE relname = 'detent_format' AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(t.oid, 'SELECT')
ORDER BY nspname)",
                  {}, [&](Values row) {
                    stores.emplace_back(row[0].text());
                    if (row[1].integer() != 0) in_path.push_back(stores.back());
                  });
    if (in_path.size() == 1) return in_path.front();
    if (stores.empty()) return first_in_search_path();
    refuse(fmt::format("there is a store in schema '{}'; name the schema that you mean with ?schema=NAME",
                       fmt::join(in_path.empty() ? stores : in_path, "' and one in '")));
  }

  std::string first_in_search_path() {
    std::string schema;
    first_->query("SELECT current_schema(), current_setting('search_path')", {}, [&](Values row) {
      schema = row[0].text();
      if (schema.empty())
        refuse(fmt::format("this user has no schema in the search path '{}'; make it with CREATE SCHEMA",
                           row[1].text()));
    });
    return schema;
  }

  Address address_;
  std::unique_ptr<PostgresConnection> first_;
  std::string schema_;
};

}  // namespace
}  // namespace detent::store::postgres

void detent::enable_postgres() {
  store::set_postgres_opener(
      [](const std::string& url, const store::Opening& opening) -> std::unique_ptr<store::Database> {
        return std::make_unique<store::postgres::PostgresDatabase>(url, opening);
      });
}
