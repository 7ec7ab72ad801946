#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "address.hpp"
#include "batch.hpp"

struct pg_conn;
struct pg_result;

namespace detent::store::postgres {

/// One session with the server. Statements are prepared once and queued, and `finish` takes all that are
/// queued there and back in one round trip. No call waits for ever. Once one has thrown, the wire is of no
/// more use, and destroying it rolls back.
class Wire {
 public:
  explicit Wire(const Address& address);

  /// Whether a pooler stands in for the server. It may lend each transaction another session, so nothing is
  /// prepared, and nothing may be set for longer.
  bool is_pooled() const { return is_pooled_; }
  /// The server options that the URL, the environment or a service file asks for.
  std::string_view options() const;

  /// `handler` may be null, and otherwise must last until `finish`.
  void queue(const std::string& sql, const Parameters& parameters = {}, const RowHandler* handler = nullptr);
  /// Throws if the server is silent for longer than `patience`, as does every later wait.
  void set_patience(Duration patience) { patience_ = patience; }
  /// Has the server start on what is queued, without waiting for it.
  void flush();
  void finish();

  /// These finish what is queued first. A script is any number of statements.
  void script(const std::string& sql);
  /// Returns once the data is sent. A later call waits for the outcome.
  void copy(const std::string& sql, std::generator<std::string> pieces);
  /// Starts a script, and leaves it running. Does nothing while the one before is.
  void start_script(const std::string& sql);

  /// Between transactions: whether the server has not hung up, and the session has not grown too large.
  bool is_fit() const;

 private:
  struct Release {
    void operator()(pg_conn* connection) const;
    void operator()(pg_result* result) const;
  };
  using Result = std::unique_ptr<pg_result, Release>;

  const std::string& prepared(const std::string& sql, std::span<const unsigned> types);
  void end_copy();
  void send_script(const std::string& sql);
  /// Null at the end of a statement's results.
  Result next_result();
  void read_results(const RowHandler* handler);
  void await(short events);
  void check(int succeeded) const;
  [[noreturn]] void fail(std::string_view cause) const;

  std::string location_;
  std::unique_ptr<pg_conn, Release> connection_;
  Duration patience_ = std::chrono::seconds(10);
  std::unordered_map<std::string, std::string> statements_;  ///< Their names, by text and types.
  std::deque<const RowHandler*> awaited_;
  bool is_pooled_ = true;  ///< Until it is known.
  bool is_copying_ = false;
  std::vector<Value> row_;
};

}  // namespace detent::store::postgres
