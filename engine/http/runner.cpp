#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <detent/error.hpp>
#include <detent/http.hpp>
#include <detent/open_files.hpp>
#include <mutex>
#include <span>
#include <thread>
#include <unordered_map>
#include <utility>

#include "base/file_descriptor.hpp"
#include "call.hpp"

namespace detent::http {
namespace {

/// Starting a burst in steps lets later calls use the connections that earlier ones have finished with.
constexpr int starts_per_turn = 32;
constexpr std::chrono::milliseconds nudge_period{250};

/// Drives every call from one thread. With epoll, a turn costs nothing for the calls that are only waiting.
class CallLoop {
 public:
  CallLoop() {
    if (!multi_) throw Error("libcurl cannot be started");
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_.get(), CURLMOPT_MAX_TOTAL_CONNECTIONS, static_cast<long>(limit_));
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(limit_));
    watch_socket(nullptr, wake_.get(), CURL_POLL_IN, this, nullptr);
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  void submit(JobContext& context, std::function<void()> done) {
    const std::scoped_lock lock(mutex_);
    if (submitted_.empty()) wake();
    submitted_.push_back(std::make_unique<Pending>(context, std::move(done)));
  }

 private:
  using Ticket = std::uint64_t;

  struct Pending {
    Pending(JobContext& context, std::function<void()> done) : context(context), done(std::move(done)) {}

    JobContext& context;
    std::function<void()> done;
    Ticket ticket = 0;
    std::optional<Call> call;
    std::optional<std::stop_callback<std::function<void()>>> on_stop;
  };

  void wake() const { eventfd_write(wake_.get(), 1); }

  void run(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "detent-http");
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);  // A TLS library may write to a closed socket.
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    const std::stop_callback on_stop(stop, [this] { wake(); });
    while (!stop.stop_requested()) {
      if (pending_.empty()) trust_.expire();
      const std::vector<Ticket> stopped = take_requests();
      for (int i = 0; i < starts_per_turn && can_start(); ++i) start_next();
      transfer(stopped.empty());
      nudge_calls();
      collect();
      // Only now, since after a suspension their replies may have been waiting.
      for (const Ticket ticket : stopped) finish(ticket, "stopped before the reply came");
    }
    while (!pending_.empty()) finish(pending_.begin()->first, "the scheduler closed before the reply came");
  }

  /// Returns those that are to be stopped.
  std::vector<Ticket> take_requests() {
    std::unique_lock lock(mutex_);
    auto submitted = std::exchange(submitted_, {});
    auto stopped = std::exchange(stopped_, {});
    lock.unlock();

    for (auto& pending : submitted) {
      const Ticket ticket = pending->ticket = ++last_ticket_;
      pending->on_stop.emplace(pending->context.stop_token(), [this, ticket] {
        const std::scoped_lock guard(mutex_);
        stopped_.push_back(ticket);
        wake();
      });
      pending_.emplace(ticket, std::move(pending));
      waiting_.push_back(ticket);
    }
    return stopped;
  }

  bool can_start() const { return !waiting_.empty() && in_flight_ < limit_; }

  void start_next() {
    const auto found = pending_.find(waiting_.front());
    waiting_.pop_front();
    if (found == pending_.end() || found->second->context.stop_token().stop_requested()) return;
    Pending& pending = *found->second;
    try {
      pending.call.emplace(pending.context, trust_.authorities(), watches_);
      ++in_flight_;
      curl_easy_setopt(pending.call->handle(), CURLOPT_PRIVATE, &pending);
      add(*pending.call);
    } catch (const std::exception& error) {
      finish(pending.ticket, std::string("not sent: ") + error.what());
    }
  }

  void add(const Call& call) {
    const CURLMcode result = curl_multi_add_handle(multi_.get(), call.handle());
    if (result != CURLM_OK) throw Error(curl_multi_strerror(result));
  }

  /// Waits until a socket, a timer or another thread needs attention, and lets libcurl act.
  void transfer(bool may_wait) {
    long timeout = 0;
    if (may_wait && !can_start()) curl_multi_timeout(multi_.get(), &timeout);
    if (in_flight_ > 0 && (timeout < 0 || timeout > nudge_period.count())) timeout = nudge_period.count();
    std::array<epoll_event, 256> events;
    const int ready = epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(timeout));
    int running = 0;
    for (const auto& event : std::span(events).first(std::max(ready, 0))) {
      if (event.data.fd == wake_.get()) {
        eventfd_t ignored = 0;
        eventfd_read(wake_.get(), &ignored);
      } else {
        curl_multi_socket_action(multi_.get(), event.data.fd, 0, &running);
      }
    }
    curl_multi_socket_action(multi_.get(), CURL_SOCKET_TIMEOUT, 0, &running);
  }

  void nudge_calls() {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_nudge_) return;
    next_nudge_ = now + nudge_period;
    int running = 0;
    for (const auto& [ticket, pending] : pending_) {
      if (pending->call && pending->call->nudge())
        curl_multi_socket_action(multi_.get(), CURL_SOCKET_TIMEOUT, 0, &running);
    }
  }

  void collect() {
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &left)) {
      const CURLcode result = message->data.result;
      Pending* pending = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &pending);
      curl_multi_remove_handle(multi_.get(), pending->call->handle());
      try {
        if (pending->call->advance(result)) {
          add(*pending->call);
        } else {
          finish(pending->ticket);
        }
      } catch (const std::exception& error) {
        finish(pending->ticket, std::string("not sent: ") + error.what());
      }
    }
  }

  /// Does nothing for a call that has finished already.
  void finish(Ticket ticket, const std::string& failure = {}) {
    auto node = pending_.extract(ticket);
    if (!node) return;
    Pending& pending = *node.mapped();
    if (pending.call) {
      curl_multi_remove_handle(multi_.get(), pending.call->handle());
      --in_flight_;
    }
    if (!failure.empty()) pending.context.fail(failure);
    const auto done = std::move(pending.done);
    node = {};
    done();
  }

  static int watch_socket(CURL*, curl_socket_t socket, int what, void* loop, void*) {
    const int epoll = static_cast<CallLoop*>(loop)->epoll_.get();
    epoll_event event{.data = {.fd = socket}};
    if ((what & CURL_POLL_IN) != 0) event.events |= EPOLLIN;
    if ((what & CURL_POLL_OUT) != 0) event.events |= EPOLLOUT;
    if (what == CURL_POLL_REMOVE) {
      epoll_ctl(epoll, EPOLL_CTL_DEL, socket, nullptr);
    } else if (epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event) != 0) {
      epoll_ctl(epoll, EPOLL_CTL_MOD, socket, &event);
    }
    return 0;
  }

  const std::size_t limit_ = open_file_shares().jobs;
  const FileDescriptor epoll_{checked(epoll_create1(EPOLL_CLOEXEC), "cannot start HTTP calls")};
  const FileDescriptor wake_{checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot start HTTP calls")};
  const std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{
      curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : nullptr, curl_multi_cleanup};

  std::mutex mutex_;  ///< Guards the next two. The rest belongs to the thread.
  std::vector<std::unique_ptr<Pending>> submitted_;
  std::vector<Ticket> stopped_;

  Trust trust_;
  RefusalWatch::Group watches_;
  std::unordered_map<Ticket, std::unique_ptr<Pending>> pending_;
  std::deque<Ticket> waiting_;
  Ticket last_ticket_ = 0;
  std::size_t in_flight_ = 0;
  std::chrono::steady_clock::time_point next_nudge_;
  std::jthread thread_;
};

class HttpRunner final : public Runner {
 public:
  void start(JobContext& context, std::function<void()> done) override {
    try {
      const std::scoped_lock lock(mutex_);
      if (!loop_) loop_.emplace();
    } catch (const std::exception& error) {
      context.fail(error.what());
      return done();
    }
    loop_->submit(context, std::move(done));
  }

  std::optional<Duration> default_timeout() const override { return HttpCall::default_timeout; }

 private:
  std::mutex mutex_;
  std::optional<CallLoop> loop_;
};

}  // namespace
}  // namespace detent::http

std::unique_ptr<detent::Runner> detent::make_http_runner() { return std::make_unique<http::HttpRunner>(); }
