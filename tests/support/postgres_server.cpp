#include "postgres_server.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <libpq-fe.h>
#include <detent/postgres.hpp>

#include <atomic>

namespace detent::test {

PostgresShell::PostgresShell(const std::string& url) : connection_(PQconnectdb(url.c_str()), PQfinish) {
  PQsetNoticeReceiver(static_cast<PGconn*>(connection_.get()), [](void*, const PGresult*) {}, nullptr);
}

std::string PostgresShell::operator()(const std::string& statements) const {
  auto* connection = static_cast<PGconn*>(connection_.get());
  if (PQsendQuery(connection, statements.c_str()) == 0) throw std::runtime_error(PQerrorMessage(connection));
  std::string rows;
  std::string error;
  while (PGresult* result = PQgetResult(connection)) {
    error += PQresultErrorMessage(result);
    for (int row = 0; row < PQntuples(result); ++row) {
      for (int column = 0; column < PQnfields(result); ++column) {
        rows.append(column == 0 ? "" : "|").append(PQgetvalue(result, row, column));
      }
      rows += '\n';
    }
    PQclear(result);
  }
  if (!error.empty()) throw std::runtime_error(error);
  if (!rows.empty()) rows.pop_back();
  return rows;
}

PostgresServer& PostgresServer::shared() {
  static PostgresServer server;
  return server;
}

PostgresServer::PostgresServer(std::vector<std::string> variables)
    : variables_(std::move(variables)), port_(LoopbackListener().port) {
  enable_postgres();
  if (geteuid() == 0) run_program({"chown", "postgres:", folder_.path()});
  const Finished made = run_program(
      command("initdb", {"--no-sync", "--username=detent", "--encoding=UTF8", "--locale=C.UTF-8"}),
      {.dir = "/"});
  if (made.status != 0) throw std::runtime_error("initdb failed: " + made.err);
  folder_.write("data/pg_hba.conf",
                "host all,replication detent 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 password\n");
  start();
}

PostgresServer::~PostgresServer() {
  if (process_) stop(SIGQUIT);
}

// No test cuts the power, so the server need not sync.
void PostgresServer::start() {
  process_.emplace(command("postgres", {"-p", std::to_string(port_), "--listen_addresses=127.0.0.1",
                                        "--unix_socket_directories=", "--fsync=off", "--max_connections=300",
                                        "--timezone=UTC"}),
                   Launch{.dir = "/", .env = variables_});
  if (!process_->says("ready to accept")) throw std::runtime_error(process_->err());
}

void PostgresServer::stop(int signal) {
  process_->stop(signal);
  process_.reset();
}

void PostgresServer::make_replica() const {
  const Finished made = run_program(
      as_postgres({std::string(POSTGRES_PROGRAMS) + "/pg_basebackup", "--no-sync", "--checkpoint=fast",
                   "--write-recovery-conf", "-d", url(), "-D", folder_ / "replica"}),
      {.dir = "/"});
  if (made.status != 0) throw std::runtime_error("pg_basebackup failed: " + made.err);
}

void PostgresServer::fail_over() {
  stop(SIGQUIT);
  std::filesystem::remove_all(folder_ / "data");
  std::filesystem::rename(folder_ / "replica", folder_ / "data");
  start();
  PostgresShell{url()}("SELECT pg_promote()");
}

std::string PostgresServer::url() const {
  return fmt::format("postgresql://detent@127.0.0.1:{}/postgres", port_);
}

std::string PostgresServer::new_schema() const {
  static std::atomic<int> count = 0;
  const std::string name = fmt::format("store_{}_{}", getpid(), ++count);
  PostgresShell{url()}("CREATE SCHEMA " + name);
  return fmt::format("{}?options=-csearch_path%3D{}", url(), name);
}

std::vector<std::string> PostgresServer::command(const std::string& program,
                                                 std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {POSTGRES_PROGRAMS "/" + program, "-D", folder_ / "data"});
  return as_postgres(std::move(arguments));
}

std::vector<std::string> as_postgres(std::vector<std::string> command) {
  if (geteuid() == 0)
    command.insert(command.begin(), {"--reuid=postgres", "--regid=postgres", "--init-groups"});
  command.insert(command.begin(), {"setpriv", "--pdeathsig=QUIT"});
  return command;
}

LoopbackListener::LoopbackListener() : socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket, generic, size) != 0 || listen(socket, 64) != 0 ||
      getsockname(socket, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen on loopback");
  }
  port = ntohs(address.sin_port);
}

}  // namespace detent::test
