#include "ledger.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace detent::test {

void Ledger::Unmap::operator()(Ledger* ledger) const { munmap(ledger, sizeof(Ledger)); }

std::unique_ptr<Ledger, Ledger::Unmap> Ledger::make() {
  void* memory = mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return std::unique_ptr<Ledger, Unmap>(new (memory) Ledger);
}

Ledger::Entry& Ledger::start(JobContext& context, Instant now) {
  const std::size_t index = size_++;
  Entry& entry = entries_.at(index);
  entry.run = context.run_id();
  entry.attempt = context.attempt();
  entry.process = getpid();
  context.task().name.copy(entry.task.data(), entry.task.size() - 1);
  for (const auto& [name, value] : context.params()) {
    if (name == "edition") value.copy(entry.edition.data(), entry.edition.size() - 1);
    if (name == "build") value.copy(entry.build.data(), entry.build.size() - 1);
  }
  entry.scheduled = context.scheduled_time();
  entry.started = now;
  for (const Entry& other : std::span(entries_.data(), index)) {
    if (other.is_written && other.end == End::none && other.task == entry.task) ++entry.running_beside;
  }
  entry.is_written = true;
  return entry;
}

void Ledger::note_killed(int process) {
  for (Entry& entry : std::span(entries_.data(), size_)) {
    if (entry.process == process && entry.end == End::none) entry.end = End::killed;
  }
}

}  // namespace detent::test
