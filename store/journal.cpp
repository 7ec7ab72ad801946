#include "journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <detent/error.hpp>
#include <detent/text.hpp>

#include <array>
#include <atomic>
#include <fstream>
#include <random>

namespace detent::store {
namespace {

/// Zero if it cannot be told.
std::uint64_t boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id.empty() ? 0 : stable_hash(id);
}

std::filesystem::path journal_path(const Database& database, std::string_view token) {
  return database.journal_prefix() += std::filesystem::path(token).filename();
}

FileDescriptor open_journal(const Database& database, std::string_view token) {
  return FileDescriptor(open(journal_path(database, token).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
}

/// A kill can come between any two instructions, so the compiler must not reorder the stores around this.
void in_order() { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace

struct Journal::Contents {
  std::uint64_t boot;
  Id node;
  std::int64_t batch;
  std::array<Entry, capacity> entries;
};

Journal::Journal(const Database& database) {
  std::random_device random;
  token_ = fmt::format("{:08x}{:08x}", random(), random());
  try {
    if (database.reach() != Database::Reach::connection) {
      discard_unused(database);
      path_ = journal_path(database, token_);
      file_ =
          FileDescriptor(checked(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600), path_));
      struct flock whole {
        .l_type = F_WRLCK
      };
      checked(fcntl(file_.get(), F_OFD_SETLK, &whole), path_);
      // Blocks are taken now, since a store to a hole on a full disk would be a SIGBUS.
      errno = posix_fallocate(file_.get(), 0, sizeof(Contents));
      checked(-errno, path_);
    }
    contents_ = map_file<Contents>(file_);
  } catch (const std::system_error& error) {
    discard();
    throw StoreError(error.what());
  }
  contents_->boot = boot_id();
}

Journal::~Journal() = default;

void Journal::discard_unused(const Database& database) {
  const std::filesystem::path prefix = std::filesystem::absolute(database.journal_prefix());
  const std::string start = prefix.filename();
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(prefix.parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    // A journal gets its size after its lock, so one that is just being made is not taken for abandoned.
    if (!name.starts_with(start) || entry.file_size(ignored) != sizeof(Contents)) continue;
    const std::string token = name.substr(start.size());
    if (holder(database, token) != Holder::gone) continue;
    Id node = 0;
    const FileDescriptor file = open_journal(database, token);
    if (pread(file.get(), &node, sizeof node, offsetof(Contents, node)) == sizeof node && node == 0)
      discard(database, token);
  }
}

void Journal::discard() {
  if (file_) unlink(path_.c_str());
}

void Journal::note_batch(Id node, std::int64_t batch) {
  contents_->batch = batch;
  contents_->node = node;
  in_order();
}

void Journal::note_start(std::size_t slot, Id seq, Instant started) {
  Entry& entry = contents_->entries.at(slot);
  entry.status = RunStatus::running;
  entry.started = started;
  in_order();
  entry.seq = seq;
  in_order();
}

void Journal::note_end(std::size_t slot, RunStatus status, Instant finished, bool uninstall) {
  Entry& entry = contents_->entries.at(slot);
  entry.finished = finished;
  entry.uninstall = uninstall;
  in_order();
  entry.status = status;
}

Journal::Holder Journal::holder(const Database& database, std::string_view token) {
  const FileDescriptor file = open_journal(database, token);
  // Anything but a missing file, such as too many open ones, is no reason to think a node dead.
  if (!file) return errno == ENOENT ? Holder::unknown : Holder::alive;
  struct flock whole {
    .l_type = F_RDLCK
  };
  return fcntl(file.get(), F_OFD_GETLK, &whole) == 0 && whole.l_type == F_UNLCK ? Holder::gone
                                                                                : Holder::alive;
}

Journal::Evidence Journal::read(const Database& database, std::string_view token, Id node,
                                std::int64_t batch) {
  if (holder(database, token) != Holder::gone) return std::nullopt;
  const FileDescriptor file = open_journal(database, token);
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || status.st_size != sizeof(Contents)) return std::nullopt;
  const auto contents = map_file<Contents>(file, PROT_READ);
  // The node may have died between a commit and noting it.
  const bool is_current =
      contents->node == node && (batch == contents->batch || batch == contents->batch + 1);
  if (contents->boot == 0 || contents->boot != boot_id() || !is_current) return std::nullopt;
  Evidence evidence(std::in_place);
  for (const Entry& entry : contents->entries) {
    if (entry.seq != 0) evidence->emplace(entry.seq, entry);
  }
  return evidence;
}

void Journal::discard(const Database& database, std::string_view token) {
  if (holder(database, token) == Holder::gone) unlink(journal_path(database, token).c_str());
}

}  // namespace detent::store
