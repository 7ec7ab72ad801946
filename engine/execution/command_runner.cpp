#include "command_runner.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <detent/text.hpp>

#include <algorithm>
#include <cstring>

#include "engine/threads.hpp"

namespace detent::engine {
namespace {

using namespace std::chrono_literals;

/// Between TERM and KILL.
constexpr auto time_to_stop = 3s;
/// For what outlives the shell, such as the end of a pipeline, to finish by itself.
constexpr auto time_to_linger = 500ms;

void watch_descriptor(const FileDescriptor& events, const FileDescriptor& descriptor, pid_t key) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = key}};
  checked(epoll_ctl(events.get(), EPOLL_CTL_ADD, descriptor.get(), &event), "epoll_ctl");
}

/// Closing is not enough while a child that is being started holds a copy.
void close_watched(const FileDescriptor& events, FileDescriptor& descriptor) {
  if (descriptor) epoll_ctl(events.get(), EPOLL_CTL_DEL, descriptor.get(), nullptr);
  descriptor = FileDescriptor();
}

}  // namespace

struct CommandRunner::Process {
  enum class Stage { running, lingering, terminated, killed };

  JobContext& context;
  std::function<void()> done;
  pid_t leader = 0;
  char* guarded = nullptr;
  FileDescriptor exit_event;
  FileDescriptor output;
  std::optional<std::stop_callback<std::function<void()>>> on_stop;

  Stage stage = Stage::running;
  Steady deadline = Steady::max();
  std::optional<siginfo_t> exit;
  bool left_processes = false;
  std::string last_output;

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

  /// Moves through the stages of ending. Returns true once it is over.
  bool advance(Steady now) {
    const bool is_gone = exit && !output &&
                         (kill(-leader, 0) != 0 || (stage == Stage::terminated && !has_live_process(leader)));
    if (is_gone || (exit && stage == Stage::killed && (!output || now >= deadline))) {
      if (stage == Stage::terminated) signal_session(leader, SIGKILL);
      return true;
    }
    if (exit && stage == Stage::running) enter(Stage::lingering, now + time_to_linger);
    const bool must_stop = context.stop_token().stop_requested();
    if (stage < Stage::terminated && (must_stop || now >= deadline)) {
      left_processes = !must_stop;
      signal_session(leader, SIGTERM);
      signal_session(leader, SIGCONT);
      enter(Stage::terminated, now + (exit ? time_to_linger : time_to_stop));
    } else if (stage == Stage::terminated && now >= deadline) {
      signal_session(leader, SIGKILL);
      enter(Stage::killed, now + time_to_linger);
    }
    return false;
  }

  void enter(Stage next, Steady until) {
    stage = next;
    deadline = until;
  }

  void report(const siginfo_t& ending) {
    if (left_processes)
      context.note("it left processes running, which were stopped; start a daemon with setsid");
    const int status = ending.si_status;
    if (ending.si_pid == 0)
      return context.fail("its exit status was lost; the program must not ignore SIGCHLD");
    if (ending.si_code != CLD_EXITED)
      return context.fail(fmt::format("killed by signal {} ({})", status, strsignal(status)));
    if (status == context.task().uninstall_status) return context.uninstall();
    if (status == 0) return;
    const std::string_view tail = trim(last_output);
    const std::string_view last_line = trim(tail.substr(tail.rfind('\n') + 1));
    context.fail(fmt::format("exit status {}{}{}", status, last_line.empty() ? "" : ": ", last_line));
  }
};

CommandRunner::CommandRunner(int node_lock)
    : events_(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create")),
      wakeup_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      nowhere_(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null")),
      guard_(node_lock) {
  watch_descriptor(events_, wakeup_, 0);
  thread_ = named_thread("detent-commands", [this](const std::stop_token& stop) { watch(stop); });
}

CommandRunner::~CommandRunner() {
  thread_.request_stop();
  wake();
}

std::size_t CommandRunner::most_at_once() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<std::size_t>(files.rlim_cur * 2 / 5, 1, OrphanGuard::capacity);
}

void CommandRunner::hide(std::string name) {
  const std::scoped_lock lock(mutex_);
  secret_.insert(std::move(name));
}

void CommandRunner::hide_secrets_of(const HttpCall& call) {
  const std::scoped_lock lock(mutex_);
  add_secret_variables(call, secret_);
}

void CommandRunner::start(JobContext& context, std::function<void()> done) {
  std::unique_lock lock(mutex_);
  const VariableNames secret = secret_;
  lock.unlock();
  Spawn plan = plan_command(context, secret);
  Pipe output = make_pipe();
  fcntl(output.reader.get(), F_SETFL, O_NONBLOCK);
  plan.descriptors = {nowhere_.get(), output.writer.get(), output.writer.get()};
  auto process = std::make_unique<Process>(context, std::move(done));
  process->output = std::move(output.reader);

  lock.lock();
  plan.pid_text = process->guarded = guard_.reserve();
  lock.unlock();
  try {
    const pid_t leader = process->leader = spawn(plan);
    output.writer = FileDescriptor();
    process->exit_event =
        FileDescriptor(checked(static_cast<int>(syscall(SYS_pidfd_open, leader, 0)), "pidfd_open"));
    process->on_stop.emplace(context.stop_token(), [this, leader] {
      const std::scoped_lock stop_lock(mutex_);
      ending_.insert(leader);
      wake();
    });
    lock.lock();
    watch_descriptor(events_, process->exit_event, leader);
    watch_descriptor(events_, process->output, leader);
    // A stop that came before now found no process to attend to.
    if (context.stop_token().stop_requested()) {
      ending_.insert(leader);
      wake();
    }
    processes_[leader] = std::move(process);
  } catch (const std::system_error&) {
    if (lock) lock.unlock();
    if (process->leader != 0) {
      signal_session(process->leader, SIGKILL);
      waitpid(process->leader, nullptr, 0);
    }
    process->on_stop.reset();
    lock.lock();
    guard_.release(process->guarded);
    throw;
  }
}

void CommandRunner::wake() const { eventfd_write(wakeup_.get(), 1); }

void CommandRunner::watch(const std::stop_token& stop) {
  std::array<epoll_event, 256> events{};
  bool has_deadlines = false;
  while (!stop.stop_requested()) {
    const int count = epoll_wait(events_.get(), events.data(), events.size(), has_deadlines ? 10 : -1);
    for (int index = 0; index < count; ++index) {
      eventfd_t ignored = 0;
      const pid_t leader = events.at(static_cast<std::size_t>(index)).data.fd;
      leader == 0 ? void(eventfd_read(wakeup_.get(), &ignored)) : attend(leader);
    }
    std::unique_lock lock(mutex_);
    const std::set<pid_t> ending = ending_;
    lock.unlock();
    for (const pid_t leader : ending) attend(leader);
    has_deadlines = !ending.empty();
  }
}

void CommandRunner::attend(pid_t leader) {
  std::unique_lock lock(mutex_);
  const auto found = processes_.find(leader);
  if (found == processes_.end()) return void(ending_.erase(leader));
  Process& process = *found->second;
  lock.unlock();

  if (!process.exit) {
    siginfo_t ending{};
    const int result = waitid(P_PID, static_cast<id_t>(leader), &ending, WEXITED | WNOHANG);
    if (result != 0 || ending.si_pid != 0) {
      process.exit = ending;
      close_watched(events_, process.exit_event);
    }
  }
  if (process.output && !process.read_output()) close_watched(events_, process.output);
  const bool is_over = process.advance(std::chrono::steady_clock::now());
  if (is_over) process.on_stop.reset();

  lock.lock();
  if (!is_over) {
    if (process.stage != Process::Stage::running) ending_.insert(leader);
    return;
  }
  const std::unique_ptr<Process> over = std::move(processes_.extract(leader).mapped());
  ending_.erase(leader);
  guard_.release(over->guarded);
  lock.unlock();
  close_watched(events_, over->output);
  over->report(over->exit.value_or(siginfo_t{}));
  over->done();
}

}  // namespace detent::engine
