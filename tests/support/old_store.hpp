#pragma once

#include <unistd.h>

#include "base/file_lock.hpp"
#include "store/db/open.hpp"
#include "store_under_test.hpp"

namespace detent::test {

/// The store that format 1's release wrote from formats/shop.xml, with its node `old` still a member.
class OldStore : public StoreUnderTest {
 public:
  /// That node is alive while the lock on its journal is held, as its process would hold it.
  OldStore() {
    restore("1-shop");
    const std::string token = scratch().path().filename();
    sql("UPDATE detent_nodes SET journal = '" + token + "'");
    journal_path_ = store::open_database(location(), {})->liveness().journal_path(token).value_or("");
    journal_ = FileDescriptor(open(journal_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    lock_file(journal_, journal_path_);
  }
  ~OldStore() { lose_journal(); }

  void kill_node() { journal_ = {}; }
  /// As if the node were on another machine.
  void lose_journal() const { unlink(journal_path_.c_str()); }

  /// Whether the old release could still announce an edit, as each of its edits does.
  bool serves_old_release() const {
    try {
      return !sql("SELECT id, kind, first_id, last_id FROM detent_changes").empty();
    } catch (const std::runtime_error&) {
      return false;
    }
  }

  std::string views() const {
    return sql(
        "SELECT service, name, description, class, command, url, host, concurrency, overlap, timeout, "
        "retries, backoff, recover, params, shell, dir, run_as, env, uninstall_status, method, headers, "
        "body, problem FROM tasks ORDER BY name; "
        "SELECT * FROM triggers WHERE name NOT IN ('reminder', 'typo') ORDER BY name; "
        "SELECT id, service, task, trigger_name, scheduled_time, started_time, finished_time, status, rule, "
        "missed, attempt, node, message, output FROM runs ORDER BY id, attempt");
  }

 private:
  std::filesystem::path journal_path_;
  FileDescriptor journal_;
};

}  // namespace detent::test
