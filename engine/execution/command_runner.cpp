#include "command_runner.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <detent/error.hpp>
#include <detent/text.hpp>

#include <algorithm>
#include <cstring>

#include "base/timed_wait.hpp"
#include "engine/threads.hpp"
#include "execution.hpp"
#include "store/firing/takeover.hpp"

namespace detent::engine {
namespace {

int watch_descriptor(const FileDescriptor& events, const FileDescriptor& descriptor, std::uint64_t key) {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = key}};
  return epoll_ctl(events.get(), EPOLL_CTL_ADD, descriptor.get(), &event);
}

/// Closing is not enough while a child that is being started holds a copy.
void close_watched(const FileDescriptor& events, FileDescriptor& descriptor) {
  if (descriptor) epoll_ctl(events.get(), EPOLL_CTL_DEL, descriptor.get(), nullptr);
  descriptor = FileDescriptor();
}

}  // namespace

struct CommandRunner::Command {
  Command(Ticket ticket, JobContext& context, std::function<void()> done, OrphanGuard::Entry& guarded)
      : ticket(ticket),
        context(context),
        done(std::move(done)),
        trail{context, context.stop_token(), guarded} {}

  Ticket ticket;
  JobContext& context;
  std::function<void()> done;
  Trail trail;
  FileDescriptor exit_event;
  FileDescriptor output;
  bool is_watched = false;  ///< If not, it is polled.
  std::optional<std::stop_callback<std::function<void()>>> on_stop;

  /// Whether the stopper has it, or has no need to.
  std::atomic<bool> is_settled = false;
  /// Set by the stopper, under the runner's lock.
  bool is_gone = false;
  bool left_processes = false;

  std::optional<siginfo_t> exit;
  std::string last_output;
  BootClock::time_point started = BootClock::now();
  // Under the runner's lock.
  OrphanGuard::Deadline deadline;
  bool has_passed_deadline = false;

  /// Whether a stop was requested while its shell ran. After a suspension, one may come for finished work.
  std::atomic<bool> was_told_to_stop = false;

  bool is_shell_running() const {
    siginfo_t ending{};
    return trail.leader == 0 || (waitid(P_PID, static_cast<id_t>(trail.leader.load()), &ending,
                                        WEXITED | WNOHANG | WNOWAIT) == 0 &&
                                 ending.si_pid == 0);
  }
  Execution& execution() const { return static_cast<Execution&>(context); }

  /// Takes a bounded amount, so that a flood from one command starves no other. Returns false at the end.
  bool read_output() {
    std::array<char, 64 << 10> buffer;
    for (int reads = 0; reads < 16; ++reads) {
      const ssize_t size = read(output.get(), buffer.data(), buffer.size());
      if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
      const std::string_view bytes(buffer.data(), static_cast<std::size_t>(size));
      context.write(bytes);
      constexpr std::size_t kept = 200;
      last_output.append(bytes.substr(bytes.size() - std::min(bytes.size(), kept)));
      last_output.erase(0, last_output.size() - std::min(last_output.size(), kept));
    }
    return true;
  }

  void report(const siginfo_t& ending) {
    if (left_processes)
      context.note("it left processes running, which were stopped; start a daemon with setsid");
    const int status = ending.si_status;
    if (ending.si_pid == 0)
      return context.fail("its exit status was lost; the program must not ignore SIGCHLD");
    if (ending.si_code != CLD_EXITED && status == SIGKILL && has_passed_deadline)
      return execution().cut_off("it was killed before its slot could be given away");
    if (ending.si_code != CLD_EXITED)
      return context.fail(fmt::format("killed by signal {} ({})", status, strsignal(status)));
    if (status == context.task().uninstall_status) return context.uninstall();
    if (status == 0) return was_told_to_stop ? void() : context.succeed();
    const std::string_view tail = trim(last_output);
    const std::string_view last_line = trim(tail.substr(tail.rfind('\n') + 1));
    context.fail(fmt::format("exit status {}{}{}", status, last_line.empty() ? "" : ": ", last_line));
  }
};

CommandRunner::CommandRunner(int node_lock, const Takeovers& takeovers, const Listeners& listeners)
    : takeovers_(takeovers),
      listeners_(listeners),
      events_(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create")),
      wakeup_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      nowhere_(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null")),
      guard_(node_lock, cgroup_.folder()),
      stopper_(cgroup_, listeners) {
  checked(watch_descriptor(events_, wakeup_, 0), "epoll_ctl");
  thread_ = named_thread("detent-commands", [this](const std::stop_token& stop) { watch(stop); });
}

CommandRunner::~CommandRunner() {
  thread_.request_stop();
  wake();
}

void CommandRunner::hide(std::string name) {
  const std::scoped_lock lock(mutex_);
  secret_.insert(std::move(name));
}

void CommandRunner::hide_secrets_of(const HttpCall& call) {
  const std::scoped_lock lock(mutex_);
  add_secret_variables(call, secret_);
}

OrphanGuard::Deadline CommandRunner::deadline_of(const Command& command) const {
  using namespace std::chrono_literals;
  const Task& task = command.context.task();
  auto slot_is_free = takeovers_.deadline_of(command.execution().claim().run);
  if (!slot_is_free) return std::nullopt;
  if (task.timeout && *task.timeout < std::chrono::ceil<Duration>(*slot_is_free - command.started)) {
    const auto lease_end = takeovers_.last_contact().value_or(command.started) + store::lease;
    slot_is_free =
        std::min(*slot_is_free, std::max(command.started + *task.timeout + store::time_to_yield, lease_end));
  }
  // While this process runs, it keeps the guard off until its own KILL is due.
  return std::clamp(BootClock::now() + 2s, *slot_is_free - store::time_to_yield, *slot_is_free - 2s);
}

OrphanGuard::Deadline CommandRunner::renew_deadline(Command& command) const {
  // The guard goes by whole seconds.
  if (command.deadline && BootClock::now() >= std::chrono::floor<std::chrono::seconds>(*command.deadline))
    command.has_passed_deadline = true;
  return command.deadline = deadline_of(command);
}

void CommandRunner::update_guard() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::pair<OrphanGuard::Entry*, OrphanGuard::Deadline>> deadlines;
  deadlines.reserve(starting_.size() + commands_.size());
  for (Command* command : starting_)
    deadlines.emplace_back(&command->trail.guarded, renew_deadline(*command));
  for (const auto& [ticket, command] : commands_)
    deadlines.emplace_back(&command->trail.guarded, renew_deadline(*command));
  guard_.set_deadlines(deadlines);
}

void CommandRunner::restart_guard() {
  const std::scoped_lock lock(mutex_);
  guard_.restart();
}

// Jobs keep within their share of descriptors, but the rest of the program may not.
decltype(auto) CommandRunner::when_there_is_room(const std::stop_token& stop, const auto& open) {
  while (true) {
    try {
      return open();
    } catch (const std::system_error& error) {
      if (error.code().value() != EMFILE && error.code().value() != ENFILE) throw;
      if (!is_short_of_files_.exchange(true))
        listeners_.log(LogLevel::warning, fmt::format("{}; commands wait until there is room", error.what()));
      if (!sleep_unless_stopped(stop, std::chrono::milliseconds(50))) throw;
    }
  }
}

void CommandRunner::start(JobContext& context, std::function<void()> done) {
  const std::stop_token stop = context.stop_token();
  OrphanGuard::Entry& guarded = when_there_is_room(stop, [&]() -> auto& {
    const std::scoped_lock lock(mutex_);
    return guard_.reserve(takeovers_.last_contact().has_value());
  });
  std::unique_lock lock(mutex_);
  const VariableNames secret = secret_;
  auto owned = std::make_unique<Command>(++last_ticket_, context, std::move(done), guarded);
  starting_.insert(owned.get());
  guard_.set_deadline(guarded, renew_deadline(*owned));
  lock.unlock();

  Command& command = *owned;
  command.on_stop.emplace(stop, [this, &command] {
    command.was_told_to_stop = command.is_shell_running();
    hand_to_stopper(command);
  });
  try {
    launch(command, secret);
  } catch (...) {
    context.fail(current_error());
  }

  lock.lock();
  starting_.erase(&command);
  commands_[command.ticket] = std::move(owned);
  command.is_watched = command.exit_event &&
                       watch_descriptor(events_, command.exit_event, command.ticket) == 0 &&
                       watch_descriptor(events_, command.output, command.ticket) == 0;
  command.trail.is_starting = false;
  if (command.is_watched) return;
  to_attend_.insert(command.ticket);
  wake();
}

void CommandRunner::launch(Command& command, const VariableNames& secret) {
  Trail& trail = command.trail;
  Spawn plan = plan_command(command.context, secret);
  Pipe output = when_there_is_room(trail.stop, make_pipe);
  is_short_of_files_ = false;
  if (trail.stop.stop_requested()) throw Error("its command had not started");
  fcntl(output.reader.get(), F_SETFL, O_NONBLOCK);
  // So that another user can open /dev/stderr. Only who may trace a process that holds it has a path to it.
  fchmod(output.writer.get(), 0666);
  struct stat pipe{};
  fstat(output.writer.get(), &pipe);
  trail.guarded.set_output(trail.output = pipe.st_ino);

  plan.descriptors = {nowhere_.get(), output.writer.get(), output.writer.get()};
  plan.announce = [&trail](pid_t leader) {
    trail.guarded.set_sessions({&leader, 1});
    trail.leader = leader;
  };
  trail.leader = spawn(plan);
  output.writer = FileDescriptor();
  command.output = std::move(output.reader);
  command.exit_event = FileDescriptor(static_cast<int>(syscall(SYS_pidfd_open, trail.leader.load(), 0)));
}

void CommandRunner::hand_to_stopper(Command& command) {
  if (command.is_settled.exchange(true)) return;
  stopper_.take(command.trail, [this, &command](bool left_processes) {
    const std::scoped_lock lock(mutex_);
    command.is_gone = true;
    command.left_processes = left_processes;
    to_attend_.insert(command.ticket);
    wake();
  });
}

void CommandRunner::wake() const { eventfd_write(wakeup_.get(), 1); }

void CommandRunner::watch(const std::stop_token& stop) {
  std::array<epoll_event, 256> events{};
  bool is_polling = false;
  while (!stop.stop_requested()) {
    const int count = epoll_wait(events_.get(), events.data(), events.size(), is_polling ? 10 : -1);
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
      eventfd_t ignored = 0;
      event.data.u64 == 0 ? void(eventfd_read(wakeup_.get(), &ignored)) : attend(event.data.u64);
    }
    std::unique_lock lock(mutex_);
    const std::set<Ticket> tickets = std::exchange(to_attend_, {});
    lock.unlock();
    for (const Ticket ticket : tickets) attend(ticket);
    is_polling = !tickets.empty();
  }
}

void CommandRunner::attend(Ticket ticket) {
  std::unique_lock lock(mutex_);
  const auto found = commands_.find(ticket);
  if (found == commands_.end()) return;
  Command& command = *found->second;
  if (!command.is_watched) to_attend_.insert(ticket);
  const bool is_gone = command.is_gone;
  lock.unlock();

  const pid_t leader = command.trail.leader;  // Zero if it could not be started.
  if (leader != 0 && !command.exit) {
    siginfo_t ending{};
    const int result = waitid(P_PID, static_cast<id_t>(leader), &ending, WEXITED | WNOHANG);
    if (result != 0 || ending.si_pid != 0) {
      command.exit = ending;
      close_watched(events_, command.exit_event);
    }
  }
  if (command.output && !command.read_output()) {
    close_watched(events_, command.output);
    command.trail.output = 0;
  }
  if (leader != 0 && !command.exit) return;
  if (!is_gone) {
    if (command.output || (leader != 0 && stopper_.may_have_members(leader))) return hand_to_stopper(command);
    if (command.is_settled.exchange(true)) return;
  }

  command.on_stop.reset();
  lock.lock();
  const std::unique_ptr<Command> over = std::move(commands_.extract(ticket).mapped());
  guard_.release(over->trail.guarded);
  renew_deadline(*over);
  lock.unlock();
  close_watched(events_, over->output);
  if (over->exit) over->report(*over->exit);
  over->done();
}

}  // namespace detent::engine
