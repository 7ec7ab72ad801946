#include "journal.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <random>

#include "base/file_lock.hpp"
#include "base/machine.hpp"

namespace detent::store {
namespace {

/// Null unless it is on this machine, and its node has ended.
FileDescriptor open_abandoned(const std::optional<std::filesystem::path>& path) {
  if (!path || probe_lock(*path) != FileLock::free) return {};
  return FileDescriptor(open(path->c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
}

/// A kill can come between any two instructions, so the compiler must not reorder the stores around this.
void in_order() { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace

struct Journal::Contents {
  std::uint64_t boot;
  Id node;
  std::int64_t exchanges;
  std::array<Entry, capacity> entries;
};

Journal::Journal(const Liveness& liveness) : liveness_(liveness) {
  std::random_device random;
  token_ = fmt::format("{:08x}{:08x}", random(), random());
  const auto prefix = liveness.journal_path("");
  if (!prefix) {
    contents_ = map_file<Contents>({});
    return;
  }
  discard_unused(*prefix);
  path_ = prefix->native() + token_;
  file_ = write_file();
  close_on_fork_.emplace(file_.get());
}

FileDescriptor Journal::write_file() {
  // Under another name until it is locked, or it would say that the node is dead.
  const std::string draft = path_.native() + ".new";
  try {
    FileDescriptor file(checked(open(draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600), path_));
    lock_file(file, path_);
    // Blocks are taken now, since a store to a hole on a full disk would be a SIGBUS.
    errno = posix_fallocate(file.get(), 0, sizeof(Contents));
    checked(-errno, path_);
    auto mapped = map_file<Contents>(file);
    // A mapping keeps the lock too.
    checked(madvise(mapped.get(), sizeof(Contents), MADV_DONTFORK), path_);
    mapped->boot = boot_id();
    if (contents_) *mapped = *contents_;
    checked(rename(draft.c_str(), path_.c_str()), path_);
    contents_ = std::move(mapped);
    return file;
  } catch (const std::system_error& error) {
    unlink(draft.c_str());
    throw StoreError(error.what());
  }
}

bool Journal::is_deleted() const {
  struct stat status{};
  return file_ && fstat(file_.get(), &status) == 0 && status.st_nlink == 0;
}

void Journal::put_back() {
  liveness_.journal_path(token_);  // Makes its folder again.
  dup3(write_file().get(), file_.get(), O_CLOEXEC);
}

std::int64_t Journal::exchanges() const { return contents_->exchanges; }

Journal::~Journal() = default;

void Journal::discard_unused(const std::filesystem::path& prefix) {
  const std::string start = prefix.filename();
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(prefix.parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    // A journal gets its size after its lock, so one that is just being made is not taken for abandoned.
    if (!name.starts_with(start) || entry.file_size(ignored) != sizeof(Contents)) continue;
    const FileDescriptor file = open_abandoned(entry.path());
    Id node = 0;
    if (file && pread(file.get(), &node, sizeof node, offsetof(Contents, node)) == sizeof node && node == 0)
      unlink(entry.path().c_str());
  }
}

void Journal::discard() {
  if (file_) unlink(path_.c_str());
}

void Journal::note_exchange(Id node, std::int64_t exchange) {
  contents_->exchanges = exchange;
  contents_->node = node;
  in_order();
}

void Journal::note_start(std::size_t slot, Id seq, Instant started) {
  Entry& entry = contents_->entries.at(slot);
  entry.status = RunStatus::running;
  entry.started = started;
  in_order();
  entry.seq = seq;
  if (seq > highest_seq_) highest_seq_.store(seq, std::memory_order_relaxed);
  in_order();
}

void Journal::note_end(std::size_t slot, RunStatus status, Instant finished, bool uninstall) {
  Entry& entry = contents_->entries.at(slot);
  entry.finished = finished;
  entry.uninstall = uninstall;
  in_order();
  entry.status = status;
}

Journal::Evidence Journal::read(const Liveness& liveness, std::string_view token, Id node,
                                std::int64_t exchanges) {
  const FileDescriptor file = open_abandoned(liveness.journal_path(token));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || status.st_size != sizeof(Contents)) return std::nullopt;
  const auto contents = map_file<Contents>(file, PROT_READ);
  // The node may have died between a commit and noting it.
  const bool is_current =
      contents->node == node && (exchanges == contents->exchanges || exchanges == contents->exchanges + 1);
  if (contents->boot == 0 || contents->boot != boot_id() || !is_current) return std::nullopt;
  Evidence evidence(std::in_place);
  for (const Entry& entry : contents->entries) {
    if (entry.seq != 0) evidence->emplace(entry.seq, entry);
  }
  return evidence;
}

void Journal::discard(const Liveness& liveness, std::string_view token) {
  if (const auto path = liveness.journal_path(token); path && open_abandoned(path)) unlink(path->c_str());
}

}  // namespace detent::store
