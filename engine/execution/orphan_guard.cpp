#include "orphan_guard.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <charconv>
#include <csignal>

#include "process_table.hpp"
#include "spawn.hpp"

namespace detent::engine {
namespace {

// It finds a command's processes by the rules of ProcessTable. Variables serve as sets: `o77_` marks the pipe
// 77 as a command's output, and `s42` is the last round in which the session 42 was seen, so that an id which
// has fallen free is forgotten.
//
// The program's name stays out of this, so that `pkill -f` of the scheduler spares it.
constexpr const char* guard_script = R"sh(trap '' HUP INT PIPE QUIT TERM
describe() {
  read -r line < "/proc/$1/stat" || return
  line=${line#*) }
  case $line in *')'*) line=${line##*) };; esac  # Slow, so only for a name that needs it.
  set -- $line
  [ $# -gt 31 ] && state=$1${18} parent=$2 session=$4 terminal=$5 ignored=${31}
}
is_shell() {
  program=$(command -p tr '\0' '\n' < "/proc/$1/cmdline" | command -p head -n 1)
  case ${program##*[/-]} in @SHELLS@) ;; *) false;; esac
}
is_ours() { [ $((s$1)) -ge $((round - 1)) ]; }
adopt() {
  [ "$1" -gt 1 ] || return 0
  : $((s$1 = round))
  groups="$groups -$1" grown=1
  kill -STOP "-$1"
}
adopt_writers() {
  for link in $(command -p ls -ldq /proc/[0-9]*/fd/[12] |
      command -p sed -n 's|^[^/]*/proc/\([0-9]*\)/fd/. -> pipe:\[\([0-9]*\)\]$|\1:\2|p'); do
    [ $((o${link#*:}_)) = 1 ] && describe "${link%:*}" && [ "$terminal" = 0 ] && adopt "$session"
  done
}
look() {
  round=$((round + 1)) living= grown=
  for folder in /proc/[0-9]*; do
    pid=${folder#/proc/}
    describe "$pid" || continue
    if is_ours "$session"; then
      : $((s$session = round))
      [ "$state" = Z1 ] || living="$living $pid"
    elif [ "$session" = "$pid" ]; then
      opener=$parent its_ignored=$ignored
      describe "$opener" && is_ours "$session" && [ $((its_ignored & ~ignored & 4)) = 0 ] &&
        ! is_shell "$opener" && adopt "$pid"
    fi
  done
}
kill_living() {
  kill -KILL $groups
  groups=
  for pid in $living; do
    kill -KILL "$pid" || { [ -d "/proc/$pid" ] && command -p mkdir -p "$CGROUP" &&
      [ -e "$CGROUP/cgroup.kill" ] && echo "$pid" > "$CGROUP/cgroup.procs" && echo 1 > "$CGROUP/cgroup.kill"; }
  done
}
# Those whose deadlines are after $1 and no later than $2. An entry begins with its deadline, or `d0`.
kill_commands() {
  round=1
  for word in $(command -p sed 1d /proc/self/fd/3); do
    case $word in
      d*) is_due=$((${word#d} > $1 && ${word#d} <= $2));;
      o*_) : $(($word = is_due));;
      *[!0-9]*) ;;
      *) [ "$is_due" = 0 ] || adopt "$word";;
    esac
  done
  [ "$groups" ] || return
  adopt_writers
  while look; [ "$living$groups" ]; do
    [ "$grown" ] && [ $round -lt 10 ] && continue
    kill_living
    [ $round = 20 ] && echo "the scheduler has died, and its runs keep their slots until these processes end," \
      "which cannot be stopped:$living" >&5
    if [ $round -lt 100 ]; then command -p sleep 0.02; else command -p sleep 1; fi
  done
}
watch_deadlines() {
  done_until=0
  while command -p sleep 1 && kill -0 $$; do
    IFS=. read -r now _ < /proc/uptime && read -r first < /proc/self/fd/3 &&
      [ "${first#d}" -gt 0 ] && [ "${first#d}" -le "$now" ] || continue
    kill_commands "$done_until" "$now" &
    done_until=$now
  done
}

[ -z "$DEADLINES" ] || { watch_deadlines 4<&- 5>&- & watcher=$!; }
read -r _
[ -z "$watcher" ] || kill -KILL "$watcher"
kill_commands -1 999999999999
[ ! -d "$CGROUP" ] || command -p rmdir "$CGROUP")sh";

std::string guard_program() {
  constexpr std::string_view mark = "@SHELLS@";
  std::string script = guard_script;
  return script.replace(script.find(mark), mark.size(), shell_names);
}

template <std::size_t size>
std::array<char, size> blanks() {
  std::array<char, size> text;
  text.fill(' ');
  return text;
}

std::array<char, 16> deadline_word(OrphanGuard::Deadline deadline, char end = ' ') {
  auto word = blanks<16>();
  const auto uptime =
      std::chrono::floor<std::chrono::seconds>(deadline.value_or(BootClock::time_point()).time_since_epoch());
  fmt::format_to_n(word.begin(), word.size(), "d{}", uptime.count());
  word.back() = end;
  return word;
}

}  // namespace

// A kill can come at any time. A session's word is written by one store, and part of an output's word is
// none.

void OrphanGuard::Entry::set_sessions(std::span<const pid_t> sessions) {
  for (std::size_t index = 0; index < sessions_.size(); ++index) {
    auto word = blanks<8>();
    if (index < sessions.size()) std::to_chars(word.begin(), word.end() - 1, sessions[index]);
    sessions_[index] = word;
  }
}

void OrphanGuard::Entry::set_output(ino_t pipe) {
  auto word = blanks<24>();
  fmt::format_to_n(word.begin(), word.size(), "o{}_", pipe);
  output_ = word;
}

void OrphanGuard::Entry::clear() {
  set_sessions({});
  deadline_ = deadline_word({});
  output_ = blanks<24>();
}

OrphanGuard::~OrphanGuard() {
  close_on_fork_.reset();
  lifeline_ = FileDescriptor();
  if (shell_ != 0) waitpid(shell_, nullptr, 0);
}

OrphanGuard::Entry& OrphanGuard::reserve(bool watches_deadlines) {
  watches_deadlines_ = watches_deadlines;
  if (shell_ == 0 || waitpid(shell_, nullptr, WNOHANG) != 0) start();
  if (free_.empty()) {
    checked(ftruncate(table_file_.get(),
                      static_cast<off_t>(offsetof(Table, entries) + (used_ + 1) * sizeof(Entry))),
            "ftruncate");
    release(table_->entries.at(used_++));
  }
  Entry* entry = free_.back();
  free_.pop_back();
  return *entry;
}

void OrphanGuard::release(Entry& entry) {
  entry.clear();
  free_.push_back(&entry);
}

void OrphanGuard::restart() {
  if (shell_ == 0) return;
  // Before its pipe is closed, at which it would kill the commands.
  kill(-shell_, SIGKILL);
  waitpid(shell_, nullptr, 0);
  start();
}

void OrphanGuard::set_deadline(Entry& entry, Deadline deadline) {
  if (!deadline) return;
  entry.deadline_ = deadline_word(deadline);
  first_deadline_ = std::min(*deadline, first_deadline_.value_or(*deadline));
  table_->first_deadline = deadline_word(first_deadline_, '\n');
}

void OrphanGuard::set_deadlines(std::span<const std::pair<Entry*, Deadline>> deadlines) {
  if (!table_) return;
  first_deadline_.reset();
  for (const auto& [entry, deadline] : deadlines) {
    entry->deadline_ = deadline_word(deadline);
    if (deadline) first_deadline_ = std::min(*deadline, first_deadline_.value_or(*deadline));
  }
  table_->first_deadline = deadline_word(first_deadline_, '\n');
}

void OrphanGuard::start() {
  shell_ = 0;
  if (!table_) {
    table_file_ = FileDescriptor(checked(memfd_create("sessions", MFD_CLOEXEC), "memfd_create"));
    checked(ftruncate(table_file_.get(), offsetof(Table, entries)), "ftruncate");
    table_ = map_file<Table>(table_file_);
    table_->first_deadline = deadline_word({}, '\n');
  }
  const FileDescriptor nowhere(checked(open("/dev/null", O_RDWR | O_CLOEXEC), "/dev/null"));
  const auto if_open = [&](int descriptor) {
    return fcntl(descriptor, F_GETFD) >= 0 ? descriptor : nowhere.get();
  };
  Pipe lifeline = make_pipe();
  shell_ =
      spawn({.arguments = {"/bin/sh", "-c", guard_program(), "orphan-guard"},
             .environment = {"CGROUP=" + cgroup_.string(), watches_deadlines_ ? "DEADLINES=1" : "DEADLINES="},
             .folder = "/",
             .descriptors = {lifeline.reader.get(), nowhere.get(), nowhere.get(), table_file_.get(),
                             if_open(node_lock_), if_open(STDERR_FILENO)}});
  close_on_fork_.emplace(lifeline.writer.get());
  lifeline_ = std::move(lifeline.writer);
}

}  // namespace detent::engine
