#pragma once

#include <memory>

#include "process.hpp"

namespace detent::test {

/// Runs statements in a session of its own, as `StoreUnderTest::sql` does. A transaction stays open from one
/// call to the next.
class PostgresShell {
 public:
  explicit PostgresShell(const std::string& url);
  std::string operator()(const std::string& statements) const;

 private:
  std::shared_ptr<void> connection_;
};

/// A real PostgreSQL on loopback, in a scratch folder. It ends with the object, or with the thread that
/// started it. User `detent` needs no password; any other does.
class PostgresServer {
 public:
  /// The one that tests share when they do it no harm.
  static PostgresServer& shared();

  explicit PostgresServer(std::vector<std::string> variables = {});
  ~PostgresServer();

  void start();
  /// SIGINT shuts it down; SIGQUIT is as a crash.
  void stop(int signal);

  /// Makes an asynchronous replica, which hears of nothing later.
  void make_replica() const;
  /// Crashes, and promotes the replica in its place.
  void fail_over();

  int port() const { return port_; }
  /// Makes a new, empty schema and returns its URL.
  std::string new_schema() const;
  std::string url() const;

 private:
  std::vector<std::string> command(const std::string& program, std::vector<std::string> arguments) const;

  Scratch folder_;
  std::vector<std::string> variables_;
  int port_ = 0;
  std::optional<Process> process_;
};

/// The command, as a user other than root, and to end with the thread that starts it.
std::vector<std::string> as_postgres(std::vector<std::string> command);

/// A socket that listens on loopback, at a port of the system's choice.
struct LoopbackListener {
  LoopbackListener();
  ~LoopbackListener() { close(socket); }
  LoopbackListener(const LoopbackListener&) = delete;
  LoopbackListener& operator=(const LoopbackListener&) = delete;

  int socket;
  int port;
};

}  // namespace detent::test
