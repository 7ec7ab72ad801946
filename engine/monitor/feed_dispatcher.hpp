#pragma once

#include "agenda_updater.hpp"
#include "engine/execution/command_runner.hpp"
#include "membership.hpp"
#include "store/cluster/catch_up.hpp"

namespace detent::engine {

/// Reads what is new in the store, and hands each piece to the part of the node that it concerns. Not
/// thread-safe.
class FeedDispatcher final : private store::FeedReader {
 public:
  FeedDispatcher(Membership& membership, AgendaUpdater& updater, CommandRunner& commands)
      : membership_(membership), updater_(updater), commands_(commands) {}

  /// Throws Fenced.
  Membership::View catch_up(store::Transaction& transaction);

  store::TaskPtr in_own_folder(const store::TaskRow& task) const { return updater_.in_own_folder(task); }

  /// Has the next `catch_up` read everything.
  void start_over() { seen_.reset(); }
  /// When a hold next ends by itself, as of the last `catch_up`.
  std::optional<Instant> next_release() const { return next_release_; }

  struct Stop {
    store::Id seq;
    store::Topic why;
  };
  /// The attempts that are to be stopped. That calls into jobs, so it waits until no lock is held.
  std::vector<Stop> take_stops() { return std::exchange(stops_, {}); }

 private:
  void read_peers(store::Transaction& transaction, const Membership::View& view);
  void forget_all() override;
  void placement_is(store::Placement placement) override;
  void task_is(store::TaskPtr task) override;
  void entry_is(const store::Entry& entry) override { updater_.set_entry(entry); }
  void stop(store::Id seq, store::Topic why) override { stops_.push_back({seq, why}); }

  Membership& membership_;
  AgendaUpdater& updater_;
  CommandRunner& commands_;
  /// The other nodes, as of when their capabilities were read. Nothing, if those have changed.
  std::optional<std::map<store::Id, NodeInfo::State>> peers_;
  std::optional<store::Id> seen_;
  std::int64_t server_start_ = 0;
  std::optional<Instant> next_release_;
  std::vector<Stop> stops_;
};

}  // namespace detent::engine
