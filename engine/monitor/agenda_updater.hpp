#pragma once

#include "agenda.hpp"
#include "shares.hpp"
#include "store/cluster/capabilities.hpp"

namespace detent::engine {

/// Keeps in the agenda the entries that this node can run, each in its line. Not thread-safe.
class AgendaUpdater {
 public:
  explicit AgendaUpdater(Agenda& agenda) : agenda_(agenda) {}

  void set_capabilities(store::Capabilities capabilities);
  void set_placement(store::Placement placement);
  void set_shares(Shares shares);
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

 private:
  struct KnownTask {
    store::TaskPtr row;
    bool is_runnable = false;
  };

  void judge(KnownTask& task);
  std::pair<Agenda::Line, Duration> place(const store::Entry& entry, const store::TaskRow& task) const;

  Agenda& agenda_;
  store::Capabilities capabilities_;
  store::Placement placement_;
  Shares shares_;
  std::unordered_map<store::Id, KnownTask> tasks_;
  std::vector<store::Id> tasks_to_read_;
  bool is_starting_over_ = true;
  bool must_rearrange_ = false;
};

}  // namespace detent::engine
