#include "server/transport.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <detent/open_files.hpp>
#include <detent/text.hpp>
#include <list>
#include <thread>

namespace detent::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using std::chrono::seconds;
using Message = http::response<http::string_body>;

constexpr seconds idle_limit{75};
constexpr seconds head_time_limit{10};
constexpr seconds body_time_limit{30};
constexpr seconds linger_limit{5};
/// How often a request's client is looked for. One that only closes its sending half looks the same as one
/// that has left, and this lets it have any quick answer.
constexpr seconds client_look_period{1};

/// A body or a reply up to this size never waits for larger ones.
constexpr std::size_t small_bytes = 256 << 10;
constexpr std::size_t most_large_bodies = 32;
constexpr std::size_t most_unread_bytes = 128 << 20;

tcp::endpoint parse_address(asio::io_context& io, std::string_view address) {
  const auto colon = address.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "" : address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host == "localhost") host = "127.0.0.1";
  const auto port = to_integer(address.substr(colon + 1));
  if (!port || *port < 0 || *port > 65535) {
    throw InvalidInput(fmt::format("cannot listen on '{}': write PORT or HOST:PORT, such as 8080", address));
  }
  error_code error;
  const auto found = tcp::resolver(io).resolve(host, std::to_string(*port), tcp::resolver::passive, error);
  // Not InvalidInput, which a service manager takes for final: at boot, a name may resolve a moment later.
  if (error) throw Error(fmt::format("cannot listen on '{}': {}", address, error.message()));
  return *found.begin();
}

/// Without its body, as for HEAD, the message still gives the body's length.
Message to_message(Response response, bool keep_alive, bool with_body) {
  Message message;
  message.result(response.status);
  message.set(http::field::content_type, response.type);
  message.content_length(response.body.size());
  message.set(http::field::connection, keep_alive ? "keep-alive" : "close");
  message.set(http::field::cache_control, "no-store");
  message.set("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : response.headers) message.insert(name, value);
  if (with_body) message.body() = std::move(response.body);
  return message;
}

Response unreadable(const error_code& error) {
  if (error == asio::error::operation_aborted) return error_response(408, "the request came too slowly");
  if (error == http::error::header_limit || error == http::error::buffer_overflow) {
    return error_response(431, fmt::format("the URL and headers are over {} KiB", head_limit >> 10));
  }
  if (error == http::error::body_limit) {
    return error_response(413, fmt::format("the body is over {} MiB", body_limit >> 20));
  }
  return error_response(400, "this is not a valid HTTP request: " + error.message());
}

/// Has the calling thread give way to those that fire triggers. Linux keeps this value for each thread.
void give_way() {
  thread_local const int once = nice(10);
  static_cast<void>(once);
}

}  // namespace

void check_address(std::string_view address) {
  asio::io_context io;
  parse_address(io, address);
}

/// What the connections share. All but the lanes, `closing` and `working` belongs to `thread`.
class Transport::Hub {
 public:
  Hub(const std::string& address, Handler handler);
  ~Hub() {
    close();
    for (auto& lane : lanes) lane.join();
  }
  void close() {
    io.stop();
    if (thread.joinable()) thread.join();
    closing.request_stop();
    for (auto& lane : lanes) lane.stop();
  }
  void accept();

  const Handler handler;
  const std::size_t limit = open_file_shares().clients;
  std::size_t open = 0;
  /// The connections that wait for their peer with no request under way, longest first. At the limit, the
  /// first gives up its place, so that those who send nothing can keep nobody out.
  std::list<Connection*> unproven;
  std::size_t large_bodies = 0;
  std::size_t unread_bytes = 0;  ///< Of the replies that are being sent.
  std::stop_source closing;
  std::atomic<int> working = 0;

  asio::io_context io{1};
  tcp::acceptor acceptor{io};
  tcp::endpoint endpoint;
  asio::steady_timer pause{io};
  std::array<asio::thread_pool, 3> lanes{asio::thread_pool(4), asio::thread_pool(2), asio::thread_pool(1)};
  std::thread thread;
};

class Transport::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Hub& hub, tcp::socket socket) : hub_(hub), socket_(std::move(socket)) { ++hub_.open; }
  ~Connection() {
    release();
    drop_output();
    --hub_.open;
  }

  void await_request() {
    parser_.emplace();
    parser_->header_limit(head_limit);
    parser_->body_limit(body_limit);
    become_unproven();
    if (buffer_.size() > 0) return read_head();
    allow(idle_limit);
    socket_.async_wait(tcp::socket::wait_read, [self = shared_from_this()](const error_code& error) {
      if (!error) self->read_head();
    });
  }

  void evict() {
    release();
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  void read_head() {
    allow(head_time_limit);
    http::async_read_header(socket_, buffer_, *parser_, after_reading(&Connection::route));
  }

  void route() {
    const auto& head = parser_->get();
    const bool is_head = head.method() == http::verb::head;
    auto answer = hub_.handler({.method = is_head ? "GET" : std::string(head.method_string()),
                                .target = std::string(head.target()),
                                .authorization = std::string(head[http::field::authorization])});
    if (auto* response = std::get_if<Response>(&answer)) return reply(std::move(*response));
    release();
    work_ = std::get<Work>(std::move(answer));
    if (parser_->is_done()) return start_work();

    // Memory is bounded by how many large bodies there are at once.
    if (parser_->content_length().value_or(body_limit) > small_bytes) {
      if (hub_.large_bodies >= most_large_bodies)
        return reply(error_response(429, "too many large requests at once"));
      ++hub_.large_bodies;
      large_ = true;
    }
    allow(body_time_limit);
    if (!boost::beast::iequals(head[http::field::expect], "100-continue")) return read_body();
    send(Message(http::status::continue_, 11), &Connection::read_body);
  }

  void read_body() { http::async_read(socket_, buffer_, *parser_, after_reading(&Connection::start_work)); }

  void start_work() {
    std::stop_source stop;
    timer_.expires_at(asio::steady_timer::time_point::max());
    if (work_.lane != Lane::change) watch_work(stop, work_time_limit);
    asio::post(hub_.lanes.at(static_cast<std::size_t>(work_.lane)),
               [self = shared_from_this(), stop]() mutable {
                 Response response = self->work(stop);
                 auto& io = self->hub_.io;
                 asio::post(io, [self = std::move(self), response = std::move(response)]() mutable {
                   self->finish_work(std::move(response));
                 });
               });
  }

  /// On a lane's thread.
  Response work(std::stop_source& stop) {
    give_way();
    ++hub_.working;
    const std::stop_callback on_close(hub_.closing.get_token(), [&] { stop.request_stop(); });
    Response response = work_.run(parser_->get().body(), stop.get_token());
    --hub_.working;
    return response;
  }

  /// Asks the work to stop once its client has left, or after `time`.
  void watch_work(const std::stop_source& stop, seconds time) {
    timer_.expires_after(client_look_period);
    timer_.async_wait([weak = weak_from_this(), stop = stop, time = time - client_look_period,
                       expiry = timer_.expiry()](const error_code& error) mutable {
      const auto self = weak.lock();
      if (error || !self || self->timer_.expiry() != expiry) return;
      pollfd hang_up{.fd = self->socket_.native_handle(), .events = POLLRDHUP};
      if (time > seconds(0) && poll(&hang_up, 1, 0) <= 0) return self->watch_work(stop, time);
      stop.request_stop();
    });
  }

  void finish_work(Response response) {
    // A change has been made by now, so its reply is never refused.
    const bool can_wait = work_.lane != Lane::change && response.body.size() > small_bytes;
    if (can_wait && hub_.unread_bytes > most_unread_bytes) {
      response = error_response(429, "too many large replies are waiting to be read");
    }
    reply(std::move(response));
  }

  void reply(Response response, bool readable = true) {
    const bool keep_alive = readable && parser_->is_done() && parser_->get().keep_alive();
    const bool with_body = parser_->get().method() != http::verb::head;
    parser_.reset();
    become_unproven();
    allow(body_time_limit);
    send(to_message(std::move(response), keep_alive, with_body),
         keep_alive ? &Connection::await_request : &Connection::linger);
  }

  /// Closing with input unread would reset the connection, and the peer could lose the reply.
  void linger() {
    error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
    allow(linger_limit);
    discard_input();
  }

  void discard_input() {
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(head_limit), after(&Connection::discard_input));
  }

  using Step = void (Connection::*)();
  using Completion = std::function<void(const error_code&, std::size_t)>;

  void send(Message message, Step next) {
    hub_.unread_bytes += message.body().size();
    http::async_write(socket_, output_.emplace(std::move(message)), after(next));
  }

  void drop_output() {
    if (output_) hub_.unread_bytes -= output_->body().size();
    output_.reset();
  }

  Completion after(Step next) {
    return [self = shared_from_this(), next](const error_code& error, std::size_t) {
      self->drop_output();
      if (!error) std::invoke(next, self);
    };
  }

  Completion after_reading(Step next) {
    return [self = shared_from_this(), next](const error_code& error, std::size_t) {
      if (!error) return std::invoke(next, self);
      if (error != http::error::end_of_stream) self->reply(unreadable(error), false);
    };
  }

  /// Cancels what the socket is doing after `time`, and again until that has caught it in the middle of a
  /// step.
  void allow(seconds time) {
    timer_.expires_after(time);
    timer_.async_wait([weak = weak_from_this()](const error_code& error) {
      const auto self = weak.lock();
      if (error || !self || self->timer_.expiry() > std::chrono::steady_clock::now()) return;
      error_code ignored;
      self->socket_.cancel(ignored);
      self->allow(seconds(1));
    });
  }

  void become_unproven() {
    release();
    place_ = hub_.unproven.insert(hub_.unproven.end(), this);
  }

  void release() {
    if (place_) hub_.unproven.erase(*place_);
    place_.reset();
    if (std::exchange(large_, false)) --hub_.large_bodies;
  }

  Hub& hub_;
  tcp::socket socket_;
  asio::steady_timer timer_{hub_.io};
  boost::beast::flat_buffer buffer_{4 * head_limit};
  std::optional<http::request_parser<http::string_body>> parser_;
  Work work_;
  std::optional<Message> output_;
  std::optional<std::list<Connection*>::iterator> place_;
  bool large_ = false;
};

Transport::Hub::Hub(const std::string& address, Handler handler) : handler(std::move(handler)) {
  try {
    acceptor = tcp::acceptor(io, parse_address(io, address));
    endpoint = acceptor.local_endpoint();
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("cannot listen on '{}': {}", address, error.code().message()));
  }
  accept();
  thread = std::thread([this] {
    pthread_setname_np(pthread_self(), "detent-api");
    io.run();
  });
}

void Transport::Hub::accept() {
  acceptor.async_accept([this](error_code error, tcp::socket socket) {
    if (error) {  // Out of descriptors, most likely.
      pause.expires_after(std::chrono::milliseconds(100));
      pause.async_wait([this](const error_code&) { accept(); });
      return;
    }
    if (open >= limit && !unproven.empty()) {
      unproven.front()->evict();
    } else if (open >= limit) {
      return accept();
    }
    socket.set_option(tcp::no_delay(true), error);
    std::make_shared<Connection>(*this, std::move(socket))->await_request();
    accept();
  });
}

Transport::Transport(const std::string& address, Handler handler)
    : hub_(std::make_unique<Hub>(address, std::move(handler))) {}

Transport::~Transport() = default;

bool Transport::close(std::chrono::milliseconds patience) {
  hub_->close();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (hub_->working > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return hub_->working == 0;
}

std::string Transport::url() const {
  auto address = hub_->endpoint.address();
  if (address.is_unspecified()) address = asio::ip::address_v4::loopback();
  const std::string host = address.is_v6() ? "[" + address.to_string() + "]" : address.to_string();
  return fmt::format("http://{}:{}", host, hub_->endpoint.port());
}

bool Transport::is_loopback() const { return hub_->endpoint.address().is_loopback(); }

}  // namespace detent::server
