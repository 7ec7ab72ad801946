#pragma once

#include <atomic>
#include <mutex>

#include "support/postgres_server.hpp"

namespace detent::test {

/// Stands between one node and PostgreSQL, and breaks a connection at a chosen statement.
class Proxy {
 public:
  enum class Fault {
    cut_before,   ///< The server never gets the statement.
    cut_after,    ///< The server runs it, and the node never gets the answer.
    hang_before,  ///< Both ends stay open, and nothing more passes.
    hang_after,
  };

  /// `url` is of a store on the shared server.
  explicit Proxy(std::string url);
  ~Proxy();

  /// The same store, through the proxy.
  const std::string& url() const { return url_; }
  /// Breaks the next connection that runs a statement with `first` in it and then, or as part of it, `then`.
  void arm(Fault fault, std::string first, std::string then);
  bool has_struck() const;
  /// While it is set, every connection is cut as soon as the node uses it.
  void cut_off(bool is_cut_off) { is_cut_off_ = is_cut_off; }

 private:
  class Link;
  struct Plan {
    Fault fault;
    std::string first;
    std::string then;
    const Link* victim = nullptr;
  };

  std::optional<Fault> judge(const Link& link, std::string_view sql);

  LoopbackListener listener_;
  std::string url_;
  mutable std::mutex mutex_;
  std::optional<Plan> plan_;
  std::atomic<bool> is_cut_off_ = false;
  std::jthread acceptor_;
};

}  // namespace detent::test
