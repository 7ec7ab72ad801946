#pragma once

#include <atomic>
#include <filesystem>
#include <unordered_map>

#include "base/close_on_fork.hpp"
#include "base/file_descriptor.hpp"
#include "store/db/cells.hpp"
#include "store/db/liveness.hpp"

namespace detent::store {

/// Which of a node's claims have started and ended: a memory-mapped file, so that noting it costs a few
/// stores and survives kill -9. It is never synced, so it counts for nothing after a reboot. The node holds a
/// lock on it for as long as it lives.
class Journal {
 public:
  static constexpr std::size_t capacity = 32'000;

  struct Entry {
    Id seq;
    Instant started;
    Instant finished;
    RunStatus status;
    bool uninstall;
  };

  /// Throws StoreError.
  explicit Journal(const Liveness& liveness);
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  const std::string& token() const { return token_; }
  /// Whoever else holds this open keeps the node alive. Negative for a store in memory.
  int lock() const { return file_.get(); }

  /// Whether somebody has deleted the file, without which the node seems dead.
  bool is_deleted() const;
  /// Makes the file again, under the same `lock`. Nothing may be noted meanwhile. Throws StoreError.
  void put_back();

  /// Once the node holds no claim. Until then the file outlives the object, for whoever recovers the claims.
  void discard();

  /// After each commit, before its claims start and before the slots of its outcomes are used again.
  void note_exchange(Id node, std::int64_t exchange);
  std::int64_t exchanges() const;
  /// Of all that it has noted.
  Id highest_seq() const { return highest_seq_; }
  // One thread at a time.
  void note_start(std::size_t slot, Id seq, Instant started);
  void note_end(std::size_t slot, RunStatus status, Instant finished, bool uninstall);

  /// What a dead node had started, by seq. Nothing, if its journal is on another machine or proves nothing:
  /// after a reboot, or when the database has been restored from a backup.
  using Evidence = std::optional<std::unordered_map<Id, Entry>>;
  static Evidence read(const Liveness& liveness, std::string_view token, Id node, std::int64_t exchanges);
  static void discard(const Liveness& liveness, std::string_view token);

 private:
  struct Contents;

  /// Removes the journals of nodes that were killed before they joined, which no store knows of.
  static void discard_unused(const std::filesystem::path& prefix);

  /// Makes a locked file at `path_` with the present contents, and maps it.
  FileDescriptor write_file();

  const Liveness& liveness_;
  std::string token_;
  std::filesystem::path path_;
  FileDescriptor file_;
  std::optional<CloseOnFork> close_on_fork_;
  Mapped<Contents> contents_;
  std::atomic<Id> highest_seq_ = 0;
};

}  // namespace detent::store
