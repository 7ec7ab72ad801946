#include "engine/rig.hpp"
#include "support/postgres_server.hpp"

namespace detent::test {
namespace {

std::string refusal_to_open(const std::string& url,
                            Control::IfMissing if_missing = Control::IfMissing::create) {
  return refusal<Error>([&] { Control(url, if_missing); });
}

constexpr const char* count_relations =
    "SELECT count(*) FROM pg_class WHERE relnamespace = current_schema()::regnamespace";

}  // namespace

TEST_CASE("a missing store is not created unless asked for") {
  const StoreUnderTest store;
  CHECK(refusal_to_open(store.location(), Control::IfMissing::refuse) == Has("there is no Detent store"));
  CHECK(store.sql(count_relations) == "0");
  CHECK(Control(store.location(), Control::IfMissing::create).created());
  CHECK_FALSE(Control(store.location(), Control::IfMissing::create).created());
}

TEST_CASE("a store shares a schema with other tables, but not with another program's tasks") {
  const StoreUnderTest shared;
  shared.sql("CREATE TABLE customers (name text)");
  CHECK(Control(shared.location(), Control::IfMissing::create).created());

  const StoreUnderTest foreign;
  foreign.sql("CREATE TABLE tasks (chore text); INSERT INTO tasks VALUES ('dishes')");
  CHECK(refusal_to_open(foreign.location()) == Has("belongs to another program"));
  CHECK(foreign.sql(count_relations) == "1");
  CHECK(foreign.sql("SELECT * FROM tasks") == "dishes");
}

TEST_CASE("a newer store, a missing schema and a narrow encoding are refused") {
  const StoreUnderTest store;
  const Control made(store.location(), Control::IfMissing::create);
  store.sql("UPDATE detent_format SET version = version + 1");
  CHECK(refusal_to_open(store.location()) == Has("upgrade Detent"));
  CHECK(refusal_to_open(store.location() + "_missing") == Has("CREATE SCHEMA"));
  store.sql("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0");
  CHECK(refusal_to_open(PostgresServer::shared().url() + "?dbname=latin") == Has("needs UTF8"));
}

TEST_CASE("an ordinary user can keep a store, in a schema with any name") {
  const StoreUnderTest store;
  store.sql(R"(CREATE ROLE "Odd ""One" LOGIN PASSWORD 'p@ss/word'; CREATE SCHEMA AUTHORIZATION "Odd ""One")");
  const std::string place = "@127.0.0.1:" + std::to_string(PostgresServer::shared().port()) + "/postgres";
  Control control("postgres://Odd%20%22One:p%40ss%2Fword" + place, Control::IfMissing::create);
  CHECK(control.location() == "postgres://Odd%20%22One" + place);
  store.sql(R"(INSERT INTO "Odd ""One".tasks (name, class) VALUES ('report', 'noop'))");
  CHECK(control.tasks().size() == 1);
}

TEST_CASE("a schema that the URL does not name is the only one that could be meant") {
  const PostgresShell server(PostgresServer::shared().url());
  server("CREATE DATABASE choices");
  const std::string url = PostgresServer::shared().url() + "?dbname=choices";
  const PostgresShell shell(url);
  Control(url, Control::IfMissing::create).add(Task{.name = "first", .class_name = "noop"});
  CHECK(refusal_to_open(url + "&schema=detent") == Has("there is no schema 'detent'"));

  shell("CREATE SCHEMA detent");  // It is the user's, and so comes first in the search path.
  CHECK(Control(url, Control::IfMissing::create).tasks().size() == 1);
  CHECK(Control(url + "&schema=detent", Control::IfMissing::create).created());
  CHECK(refusal_to_open(url) == Has("'detent' and one in 'public'"));
  CHECK(Control(url + "&schema=public").tasks().size() == 1);

  shell(R"(DROP SCHEMA detent CASCADE; ALTER SCHEMA public RENAME TO "My Jobs"; CREATE SCHEMA public)");
  CHECK(refusal_to_open(url) == Has("there is a store in schema 'My Jobs'"));
  CHECK(Control(url + "&schema=My%20Jobs").location() == Has("&schema=My%20Jobs"));
}

TEST_CASE("a connection string that is not a URL is refused, and not shown") {
  for (const char* text : {"host=db dbname=jobs password=hunter2", " password = hunter2://",
                           "postgres:me:hunter2@db", "Server=db;Password=hunter2"}) {
    CHECK(refusal_to_open(text) ==
          "a PostgreSQL database is named by a URL: postgresql://user@host:port/database");
  }
}

TEST_CASE("libpq's variables come before Detent's defaults") {
  const StoreUnderTest store;
  setenv("PGTARGETSESSIONATTRS", "standby", 1);
  const std::string message = refusal_to_open(store.location());
  unsetenv("PGTARGETSESSIONATTRS");
  CHECK(message == Has("not in hot standby"));
}

TEST_CASE("no refusal shows a password, however it was written") {
  const std::string place = "127.0.0.1:" + std::to_string(PostgresServer::shared().port());
  const std::string closed = "127.0.0.1:" + std::to_string(LoopbackListener().port);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"nobody:hunter2@" + place + "/postgres", "password authentication failed"},
      {"nobody:hunter2@" + closed + "/postgres", "Connection refused"},
      {"nobody@" + place + "/postgres?password=hunter2&sslmode=disable", "postgres?sslmode=disable: "},
      {"nobody@" + place + "/postgres?pass%77ord=hunter2&sslpassword=hunter2", "postgres: "},
      {"nobody:a@hunter2@" + place + "/postgres", "%40"},
      {"nobody:hunter2/a@" + place + "/postgres", "%2F"},
      {"nobody:12/hunter2@" + place + "/postgres", "%2F"},
      {"nobody:hunter2%@" + place + "/postgres", "%25"},
      {place + "/postgres?password=a&hunter2", "%26"},
      {place + "?password=hunter2@" + closed, "%40"}};
  for (const auto& [rest, cause] : cases) {
    const std::string message = refusal_to_open("postgresql://" + rest);
    CHECK(message == Has(cause));
    CHECK_MESSAGE(!message.contains("hunter2"), message);
  }
}

}  // namespace detent::test
