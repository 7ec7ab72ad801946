#include "node_process.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <utility>

namespace detent::test {
namespace {

void work(JobContext& context, Ledger& ledger, ManualClock& clock, std::uint32_t seed) {
  Ledger::Entry& entry = ledger.start(context, clock.now());
  std::seed_seq seeds{std::int64_t{seed}, context.run_id(), std::int64_t{context.attempt()}};
  std::minstd_rand random(seeds);
  if (random() % 3 == 0) clock.sleep_for(std::chrono::seconds(1 + random() % 90), context.stop_token());
  if (context.stop_token().stop_requested()) {
    entry.end = Ledger::End::stopped;
  } else if (random() % 5 == 0) {
    context.fail("no luck");
    entry.end = Ledger::End::failed;
  } else {
    entry.end = Ledger::End::succeeded;
  }
}

}  // namespace

NodeProcess::NodeProcess(const std::string& database, const std::string& name, Ledger& ledger,
                         std::uint32_t seed, bool plans_ahead)
    : ledger_(ledger) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0) pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category());
  socket_ = ends[pid_ == 0 ? 0 : 1];
  close(ends[pid_ == 0 ? 1 : 0]);
  if (pid_ == 0) serve(database, name, seed, plans_ahead);
}

NodeProcess::~NodeProcess() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  close(socket_);
  ledger_.note_killed(pid_);
}

NodeProcess::Reply NodeProcess::ask(const Order& order) const {
  Reply reply = Reply::died;
  send(socket_, &order, sizeof order, MSG_NOSIGNAL);
  pollfd answer{.fd = socket_, .events = POLLIN};
  if (poll(&answer, 1, 20'000) == 0) throw std::runtime_error("promise 4: a node hangs");
  if (recv(socket_, &reply, sizeof reply, 0) == sizeof reply) return reply;
  siginfo_t ending{};
  waitid(P_PID, static_cast<id_t>(pid_), &ending, WEXITED | WNOWAIT);
  if (ending.si_code != CLD_KILLED || ending.si_status != SIGKILL)
    throw std::runtime_error("a node crashed by itself");
  return Reply::died;
}

void NodeProcess::serve(const std::string& database, const std::string& name, std::uint32_t seed,
                        bool plans_ahead) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int number : {SIGABRT, SIGSEGV, SIGINT, SIGTERM})
    std::signal(number, SIG_DFL);  // Not doctest's.
  Order planned{};
  const auto clock = std::make_shared<ManualClock>(Instant());
  const auto faults = intercept_store([&](StoreOperation operation) {
    const bool is_faulty = planned.fault != Fault::none && planned.countdown-- <= 0;
    if (is_faulty && planned.fault == Fault::kill) kill(getpid(), SIGKILL);
    if (is_faulty && planned.fault != Fault::slow)
      return planned.fault == Fault::full ? StoreFault::full : StoreFault::io_error;
    if (is_faulty && operation == StoreOperation::commit)
      clock->set(clock->now(), std::chrono::milliseconds(30));
    if (operation == StoreOperation::write) ++ledger_.writes;
    return StoreFault::none;
  });
  Scheduler scheduler(database, {.threads = threads,
                                 .node = name,
                                 .misfire = {.fire_all_cap = 5},
                                 .clock = clock,
                                 .plan_ahead = plans_ahead});
  scheduler.register_function("work", [&](JobContext& context) { work(context, ledger_, *clock, seed); });

  Duration uptime{};
  for (Order order{}; recv(socket_, &order, sizeof order, 0) == sizeof order;) {
    Reply reply = Reply::done;
    if (order.kind == Order::Kind::plan) {
      planned = order;
    } else {
      clock->set(order.wall, order.uptime - std::exchange(uptime, order.uptime));
      try {
        order.kind == Order::Kind::run_due ? scheduler.run_due() : scheduler.shutdown();
      } catch (const StoreError&) {
        reply = Reply::store_failed;
      }
    }
    send(socket_, &reply, sizeof reply, MSG_NOSIGNAL);
  }
  _exit(1);
}

}  // namespace detent::test
