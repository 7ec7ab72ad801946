#include "cli/host.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>
#include <thread>

namespace detent::cli {
namespace {

constexpr std::array steering_signals{SIGTERM, SIGINT, SIGHUP};

int signal_pipe_input = -1;

void note_signal(int number) {
  const int saved = errno;
  const char byte = static_cast<char>(number);
  [[maybe_unused]] const auto written = write(signal_pipe_input, &byte, 1);
  errno = saved;
}

void exit_at_once(int /*number*/) { _exit(0); }

void handle(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

sigset_t steering_set() {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : steering_signals) sigaddset(&set, number);
  sigaddset(&set, SIGCHLD);
  return set;
}

[[noreturn]] void be_init(pid_t scheduler, const sigset_t& signals) {
  while (true) {
    const int number = sigwaitinfo(&signals, nullptr);
    if (number > 0 && number != SIGCHLD) kill(scheduler, number);
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (child == scheduler) _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
  }
}

}  // namespace

void occupy_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

void hide_database_urls(std::span<char*> arguments) {
  for (char* argument : arguments) {
    const std::string_view text = argument;
    const auto url = std::min(text.find("postgresql://"), text.find("postgres://"));
    if (url == std::string_view::npos) continue;
    std::fill(argument + text.find("://", url) + 3, argument + text.size(), '*');
  }
}

void leave_init_behind() {
  if (getpid() != 1) return;
  handle(SIGCHLD, SIG_DFL);
  const sigset_t signals = steering_set();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  if (child > 0) be_init(child, signals);
  // Out of the terminal's reach, or one Ctrl-C would arrive twice.
  setsid();
}

Signals::Signals() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  }
  pipe_ = ends[0];
  signal_pipe_input = ends[1];
  for (const int number : steering_signals) handle(number, number == SIGHUP ? note_signal : exit_at_once);
  for (const int number : {SIGPIPE, SIGXFSZ}) handle(number, [](int) {});
  // If the parent ignored SIGCHLD, the kernel would throw away each command's exit status.
  handle(SIGCHLD, SIG_DFL);
  const sigset_t signals = steering_set();
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
}

void Signals::defer_stops() {
  for (const int number : steering_signals) handle(number, note_signal);
}

Signals::Request Signals::wait(Duration limit) {
  pollfd readable{.fd = pipe_, .events = POLLIN};
  if (poll(&readable, 1, static_cast<int>(limit.count())) == 0) return Request::none;
  // Tools such as timeout(1) signal a process and then its group. That is one request, not two.
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  Request request = Request::none;
  for (char number = 0; read(pipe_, &number, 1) == 1;) {
    request = std::max(request, number == SIGHUP ? Request::reload : Request::stop);
  }
  return request;
}

ServiceManager::ServiceManager() {
  if (const char* path = std::getenv("NOTIFY_SOCKET")) socket_ = path;
  unsetenv("NOTIFY_SOCKET");
  if (socket_.starts_with('@')) socket_.front() = '\0';  // An abstract address.
}

void ServiceManager::notify(std::string_view state) const {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (socket_.empty() || socket_.size() > sizeof address.sun_path) return;
  std::ranges::copy(socket_, address.sun_path);
  const int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return;
  sendto(descriptor, state.data(), state.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + socket_.size());
  close(descriptor);
}

}  // namespace detent::cli
