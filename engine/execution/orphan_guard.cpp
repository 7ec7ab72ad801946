#include "orphan_guard.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <cstring>

#include "spawn.hpp"

namespace detent::engine {
namespace {

// The program's name stays out of this, so that `pkill -f` of the scheduler spares it.
constexpr const char* guard_script = R"(trap '' HUP INT QUIT TERM
read -r _
set -- $(command -p cat <&3)
[ $# -gt 0 ] || exit 0
sessions=" $* "
for leader do kill -KILL "-$leader"; done
for file in /proc/[0-9]*/stat; do
  read -r line < "$file" && set -- ${line##*) } && case $sessions in *" $4 "*) kill -KILL "-$3";; esac
done)";

}  // namespace

OrphanGuard::~OrphanGuard() {
  lifeline_ = FileDescriptor();
  if (shell_ != 0) waitpid(shell_, nullptr, 0);
}

char* OrphanGuard::reserve() {
  if (shell_ == 0 || waitpid(shell_, nullptr, WNOHANG) != 0) start();
  if (free_.empty()) free_.push_back(&table_->at(width * used_++));
  char* place = free_.back();
  free_.pop_back();
  return place;
}

void OrphanGuard::release(char* place) {
  std::memset(place, ' ', width);
  free_.push_back(place);
}

void OrphanGuard::start() {
  shell_ = 0;
  if (!table_) {
    table_file_ = FileDescriptor(checked(memfd_create("sessions", MFD_CLOEXEC), "memfd_create"));
    checked(ftruncate(table_file_.get(), sizeof(Table)), "ftruncate");
    table_ = map_file<Table>(table_file_);
    table_->fill(' ');
  }
  const FileDescriptor nowhere(checked(open("/dev/null", O_RDWR | O_CLOEXEC), "/dev/null"));
  Pipe lifeline = make_pipe();
  shell_ = spawn({.arguments = {"/bin/sh", "-c", guard_script, "orphan-guard"},
                  .folder = "/",
                  .descriptors = {lifeline.reader.get(), nowhere.get(), nowhere.get(), table_file_.get(),
                                  node_lock_ >= 0 ? node_lock_ : nowhere.get()}});
  lifeline_ = std::move(lifeline.writer);
}

}  // namespace detent::engine
