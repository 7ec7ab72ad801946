#pragma once

#include <chrono>
#include <detent/error.hpp>
#include <functional>
#include <stop_token>
#include <string>
#include <utility>
#include <variant>
#include <vector>

// What passes between the transport, which knows sockets, and the rest, which knows Detent.

namespace detent::server {

inline constexpr std::size_t head_limit = 16 << 10;
inline constexpr std::size_t body_limit = 8 << 20;
inline constexpr std::chrono::seconds work_time_limit{30};

/// A request whose body has not been read yet.
struct Request {
  std::string method;
  std::string target;  ///< Path and query, as sent.
  std::string authorization;
};

struct Response {
  int status = 200;
  std::string type = "application/json";
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

/// `{"error": message}`.
Response error_response(int status, std::string_view message);

/// An error that has its own HTTP status.
class Refusal : public Error {
 public:
  Refusal(int status, const std::string& message) : Error(message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

/// Each lane has its own threads, so that a locked store or a long simulation holds up no query.
enum class Lane { query, change, file };

/// An answer that needs the request's body, or may block. `run` must not throw.
/// It is asked to stop when the server closes and, unless it is a change, when its client has left or its
/// time is up.
struct Work {
  Lane lane = Lane::query;
  std::function<Response(const std::string& body, std::stop_token stop)> run;
};

/// Called on the thread that serves every socket, so it must neither block nor throw.
using Handler = std::function<std::variant<Response, Work>(const Request&)>;

}  // namespace detent::server
