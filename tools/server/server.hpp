#pragma once

#include <detent/scheduler.hpp>
#include <filesystem>
#include <span>

namespace detent::server {

struct Settings {
  std::string listen;  ///< `HOST:PORT`, or `PORT` on loopback.
  std::string token;   ///< The operator's. If empty, it is in `token_file`, made if need be.
  std::filesystem::path token_file;
  std::filesystem::path more_tokens;  ///< See `Tokens`. May be empty.
  bool allow_commands = false;
  Duration max_overdue = std::chrono::seconds(30);  ///< Past it, `/healthz` is red.
  LogSink log = [](LogLevel, std::string_view) {};
};

/// Throws InvalidInput for a bad address or file of tokens, and Error for a name that does not resolve. It
/// needs no store, and changes nothing.
void check(const Settings& settings);

/// A server has copies of its program work on the files that clients send, so `main` must call this first. In
/// such a copy it does not return.
void work_on_file_if_asked(std::span<char*> command_line);

/// The API, the metrics and the console of a scheduler, which must outlive it. It serves until it is
/// destroyed.
class Server {
 public:
  /// Throws InvalidInput for bad settings, and Error if the address cannot be had.
  Server(Scheduler& scheduler, const Settings& settings);
  /// Waits for the requests under way.
  ~Server();

  /// Stops serving, and tells the requests under way to stop. Returns false if one is still in the store
  /// after `patience`. Each is a transaction, so the program may then exit without it.
  bool close(Duration patience);

  /// `http://127.0.0.1:8080`
  std::string url() const;
  /// Holds the operator's token, so it is not for a log.
  std::string sign_in_link() const;

 private:
  class Router;
  std::unique_ptr<Router> router_;
};

}  // namespace detent::server
