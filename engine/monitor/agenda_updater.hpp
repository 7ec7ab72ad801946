#pragma once

#include "agenda.hpp"
#include "engine/execution/takeovers.hpp"
#include "secret_watch.hpp"
#include "shares.hpp"
#include "store/cluster/capabilities.hpp"

namespace detent::engine {

/// Keeps in the agenda the entries that this node can run, each in its line. Not thread-safe.
class AgendaUpdater {
 public:
  /// A node that does not plan ahead leaves the others no shares.
  AgendaUpdater(Agenda& agenda, Takeovers& takeovers, bool plans_ahead)
      : agenda_(agenda), takeovers_(takeovers), plans_ahead_(plans_ahead) {}

  void set_capabilities(store::Capabilities capabilities);
  void set_placement(store::Placement placement);
  struct Peer {
    bool is_older;
    store::Capabilities capabilities;
    bool is_draining = false;
  };
  void set_peers(std::vector<Peer> peers);
  /// Looks for secrets that have come or gone.
  void refresh_secrets();
  const std::set<store::Id>& lacks_secrets_of() const { return lacks_secrets_of_; }
  /// It comes before any of the task's entries.
  void set_task(store::TaskPtr row);
  /// Erases an entry that has no time, or that this node cannot run.
  void set_entry(const store::Entry& entry);
  /// Every task and entry is about to be set again.
  void start_over();

  /// The tasks that this node has become able to run, whose entries it therefore lacks.
  const std::vector<store::Id>& tasks_to_read() const { return tasks_to_read_; }
  /// Ends a series of changes, once those entries have been set.
  void finish();

  /// Null if this node cannot run it.
  const store::TaskRow* runnable_task(store::Id id) const;
  /// The task with this node's own folder. Null if that is the stored one.
  store::TaskPtr in_own_folder(const store::TaskRow& task) const;

 private:
  struct KnownTask {
    store::TaskPtr row;
    store::TaskPtr in_own_folder;
    bool is_runnable = false;
    Shares shares;
  };

  void judge(KnownTask& task);
  void judge_all();
  std::pair<Agenda::Line, Duration> place(const store::Entry& entry, const KnownTask& known) const;

  Agenda& agenda_;
  Takeovers& takeovers_;
  bool plans_ahead_;
  store::Capabilities capabilities_;
  store::Placement placement_;
  std::vector<Peer> peers_;
  SecretWatch secrets_;
  std::set<store::Id> lacks_secrets_of_;
  std::unordered_map<store::Id, KnownTask> tasks_;
  std::vector<store::Id> tasks_to_read_;
  bool is_starting_over_ = true;
  bool must_rearrange_ = false;
};

}  // namespace detent::engine
