#pragma once

#include <memory>

#include "server/message.hpp"

namespace detent::server {

/// Throws what a Transport would for `address`, were it free.
void check_address(std::string_view address);

/// An HTTP/1.1 server. A connection holds no thread while it is idle or slow.
class Transport {
 public:
  /// Serves at `HOST:PORT`, or at `PORT` on loopback. Port 0 takes a free one.
  /// Throws InvalidInput for a bad address, and Error if it cannot be had.
  Transport(const std::string& address, Handler handler);
  ~Transport();

  /// Stops serving, and asks all work to stop. Returns whether it has within `patience`.
  bool close(std::chrono::milliseconds patience);

  /// Where a browser on this machine finds it: `http://127.0.0.1:8080`.
  std::string url() const;
  bool is_loopback() const;

 private:
  class Hub;
  class Connection;
  std::unique_ptr<Hub> hub_;
};

}  // namespace detent::server
