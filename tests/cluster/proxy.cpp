#include "proxy.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>

#include <array>
#include <atomic>
#include <cstring>
#include <list>
#include <map>

namespace detent::test {

/// One connection. It follows just enough of PostgreSQL's protocol to know which statement is being run.
class Proxy::Link {
 public:
  Link(Proxy& proxy, int node)
      : proxy_(proxy), node_(node), server_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(static_cast<std::uint16_t>(PostgresServer::shared().port())),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (connect(server_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) cut();
    const int on = 1;
    for (const int end : {node_, server_}) setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    requests_ = std::thread([this] { pass_requests(); });
    answers_ = std::thread([this] { pass_answers(); });
  }
  ~Link() {
    cut();
    requests_.join();
    answers_.join();
    close(node_);
    close(server_);
  }

 private:
  void cut() const {
    shutdown(node_, SHUT_RDWR);
    shutdown(server_, SHUT_RDWR);
  }

  /// A type, but for the first message; a length that counts itself; and a body.
  std::string next_request(std::size_t type_size) const {
    std::string message(type_size + 4, '\0');
    if (recv(node_, message.data(), message.size(), MSG_WAITALL) != std::ssize(message)) return "";
    std::uint32_t length = 0;
    std::memcpy(&length, message.data() + type_size, sizeof length);
    message.resize(type_size + ntohl(length));
    if (ntohl(length) > 4) recv(node_, message.data() + type_size + 4, ntohl(length) - 4, MSG_WAITALL);
    return message;
  }

  void pass_requests() {
    std::map<std::string, std::string> statements;
    for (std::string message = next_request(0); !message.empty(); message = next_request(1)) {
      // Parse starts with a name and its text; Bind, with a portal and a name.
      if (message[0] == 'P' || message[0] == 'B') {
        const std::string first = message.c_str() + 5;
        const std::string second = message.c_str() + 6 + first.size();
        if (message[0] == 'P') statements[first] = second;
        if (const auto fault = message[0] == 'B' ? proxy_.judge(*this, statements[second]) : std::nullopt) {
          fault_ = fault;
        }
      }
      if (fault_.load() == Fault::cut_before || proxy_.is_cut_off_) break;
      if (fault_.load() == Fault::hang_before) return;
      send(server_, message.data(), message.size(), MSG_NOSIGNAL);
      if (fault_.load() && message[0] == 'S') return;
    }
    cut();
  }

  void pass_answers() {
    std::array<char, 16 << 10> bytes{};
    for (ssize_t size = 0; (size = recv(server_, bytes.data(), bytes.size(), 0)) > 0;) {
      if (fault_.load()) break;
      send(node_, bytes.data(), static_cast<std::size_t>(size), MSG_NOSIGNAL);
    }
    if (fault_.load() < Fault::hang_before) cut();
  }

  Proxy& proxy_;
  int node_;
  int server_;
  std::atomic<std::optional<Fault>> fault_;
  std::thread requests_;
  std::thread answers_;
};

Proxy::Proxy(std::string url) : url_(std::move(url) + "&sslmode=disable&gssencmode=disable") {
  url_ += "&port=" + std::to_string(listener_.port);
  acceptor_ = std::jthread([this] {
    std::list<Link> links;
    for (int node = 0; (node = accept4(listener_.socket, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      is_cut_off_ ? void(close(node)) : void(links.emplace_back(*this, node));
    }
  });
}

Proxy::~Proxy() { shutdown(listener_.socket, SHUT_RDWR); }

void Proxy::arm(Fault fault, std::string first, std::string then) {
  const std::scoped_lock lock(mutex_);
  plan_ = {fault, std::move(first), std::move(then)};
}

bool Proxy::has_struck() const {
  const std::scoped_lock lock(mutex_);
  return !plan_;
}

std::optional<Proxy::Fault> Proxy::judge(const Link& link, std::string_view sql) {
  const std::scoped_lock lock(mutex_);
  if (plan_ && sql.contains(plan_->first)) plan_->victim = &link;
  if (!plan_ || plan_->victim != &link || !sql.contains(plan_->then)) return std::nullopt;
  const Fault fault = plan_->fault;
  plan_.reset();
  return fault;
}

}  // namespace detent::test
