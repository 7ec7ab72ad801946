#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/machine.hpp"
#include "base/utf8.hpp"
#include "listeners.hpp"
#include "shared.hpp"
#include "store/cluster/recovery.hpp"
#include "store/definitions/calendars.hpp"
#include "store/definitions/declare.hpp"
#include "store/operations/backfill.hpp"
#include "store/operations/manual_runs.hpp"
#include "store/operations/pause.hpp"
#include "store/operations/remove.hpp"
#include "store/operations/scope.hpp"
#include "store/queries/listings.hpp"
#include "store/queries/runs.hpp"

namespace detent {
namespace {

using store::Transaction;

std::string user_at_host() {
  const auto user = find_user();
  return fmt::format("{}@{}", user ? user->name : std::to_string(geteuid()), host_name());
}

std::vector<Run> failures_since(store::Transaction& transaction, const Target& target, Instant since) {
  std::vector<Run> runs = store::list_runs(
      transaction, {.target = target,
                    .statuses = {RunStatus::failed, RunStatus::timed_out, RunStatus::interrupted},
                    .since = since,
                    .after = 0,
                    .limit = INT32_MAX,
                    .last_attempts = true});
  std::erase_if(runs, [&](const Run& run) { return !store::is_still_wanted(transaction, run); });
  return runs;
}

}  // namespace

Control::Shared::Shared(const std::string& database, const store::Opening& opening,
                        std::shared_ptr<Clock> given_clock, LogSink log)
    : clock(std::move(given_clock)),
      store(
          database, opening, [this] { return clock.now(); },
          [listeners = std::make_shared<engine::Listeners>("", std::move(log))](const std::string& message) {
            listeners->log(LogLevel::info, message);
          }) {
  if (const auto server_time = store.server_time()) clock.follow(*server_time, {});
}

std::vector<store::Id> Control::Shared::edit(std::string_view actor,
                                             const store::JobStore::Operation& operation) {
  const store::Effects effects = store.write(actor, operation);
  const store::Revocations& revocations = effects.revocations;
  // The node's own polling comes to it in time, and takes many such edits at once.
  const bool can_wait =
      effects.matters_from.value_or(Instant::max()) > effects.time + std::chrono::seconds(1);
  if (can_wait && revocations.empty()) return {};
  const std::shared_lock lock(node_mutex_);
  return node_ ? node_(revocations) : std::vector<store::Id>();
}

void Control::Shared::set_node(Revoke revoke) {
  const std::unique_lock lock(node_mutex_);
  store.watched = static_cast<bool>(revoke);
  node_ = std::move(revoke);
}

Control::Control(const std::string& database, IfMissing if_missing, LogSink log)
    : Control(std::make_shared<Shared>(database, store::Opening{.create = if_missing == IfMissing::create},
                                       nullptr, std::move(log))) {}

Control::Control(std::shared_ptr<Shared> shared) : shared_(std::move(shared)), actor_(user_at_host()) {}

Control Control::as(std::string_view actor) const {
  Control other = *this;
  other.actor_ = as_text(actor);
  return other;
}

const std::string& Control::location() const { return shared_->store.database().location(); }
bool Control::created() const { return shared_->store.created(); }
Instant Control::now() const { return shared_->clock.now(); }

ChangeCount Control::add(const Task& task) { return add({}, {&task, 1}); }
ChangeCount Control::add(const Trigger& trigger) { return add({&trigger, 1}, {}); }
ChangeCount Control::replace(const Task& task) { return replace({}, {&task, 1}); }
ChangeCount Control::replace(const Trigger& trigger) { return replace({&trigger, 1}, {}); }

ChangeCount Control::add(std::span<const Trigger> triggers, std::span<const Task> tasks) {
  ChangeCount count;
  shared_->edit(actor_, [&](Transaction& t) { count = store::put_all(t, triggers, tasks, store::Put::add); });
  return count;
}

ChangeCount Control::replace(std::span<const Trigger> triggers, std::span<const Task> tasks) {
  ChangeCount count;
  shared_->edit(actor_,
                [&](Transaction& t) { count = store::put_all(t, triggers, tasks, store::Put::replace); });
  return count;
}

ChangeCount Control::replace(const NamedCalendar& calendar) {
  ChangeCount count;
  shared_->edit(actor_, [&](Transaction& t) { count = store::replace_calendar(t, calendar); });
  return count;
}

void Control::remove_calendar(std::string_view service, std::string_view name) {
  shared_->edit(actor_, [&](Transaction& t) { store::remove_calendar(t, as_text(service), as_text(name)); });
}

ChangeCount Control::declare(const Declaration& declaration) {
  auto plan = shared_->read([&](Transaction& t) { return store::plan_declaration(t, declaration); });
  ChangeCount count;
  shared_->edit(declaration.file.empty() ? actor_ : as_text(declaration.file),
                [&](Transaction& t) { count = store::apply_declaration(t, declaration, plan); });
  return count;
}

ChangeCount Control::reschedule(const Target& trigger, std::string_view schedule, std::string_view zone) {
  ChangeCount count;
  shared_->edit(actor_, [&](Transaction& t) { count = store::reschedule(t, trigger, schedule, zone); });
  return count;
}

Removal Control::remove(const Target& target, IfWaiting if_waiting) {
  store::Removed removed;
  const auto taken_back = store::distinct(
      shared_->edit(actor_, [&](Transaction& t) { removed = store::remove(t, target, if_waiting); }));
  const auto was_taken_back = [&](store::Id seq) { return std::ranges::binary_search(taken_back, seq); };
  return {removed.triggers, removed.fired == 0 && std::ranges::all_of(removed.claimed, was_taken_back),
          removed.target, removed.cancelled};
}

void Control::pause(const Target& target, const PauseOptions& options) {
  shared_->edit(actor_, [&](Transaction& t) { store::pause(t, target, options); });
}

Resumption Control::resume(const Target& target) {
  Target resumed;
  shared_->edit(actor_, [&](Transaction& t) { resumed = store::resume(t, target); });
  return {resumed, holds(resumed)};
}

Instant Control::skip(const Target& trigger) {
  Instant time;
  shared_->edit(actor_, [&](Transaction& t) { time = store::skip_next(t, trigger); });
  return time;
}

RunId Control::fire(const Target& target, const Params& params) {
  RunId run = 0;
  shared_->edit(actor_, [&](Transaction& t) { run = store::fire(t, target, params); });
  return run;
}

int Control::redo(RunId run, IfSucceeded if_succeeded) {
  int attempt = 0;
  shared_->edit(actor_, [&](Transaction& t) { attempt = store::redo(t, run, if_succeeded); });
  return attempt;
}

std::vector<Run> Control::failed_runs(const Target& target, Instant since) const {
  return shared_->read([&](Transaction& t) { return failures_since(t, target, since); });
}

std::vector<Run> Control::redo_failed(const Target& target, Instant since) {
  std::vector<Run> redone;
  shared_->edit(actor_, [&](Transaction& t) {
    redone = failures_since(t, target, since);
    for (const Run& run : redone) store::redo(t, run.id, IfSucceeded::refuse);
  });
  return redone;
}

bool Control::cancel(RunId run) {
  std::optional<store::Id> claimed;
  const auto taken_back = shared_->edit(actor_, [&](Transaction& t) { claimed = store::cancel(t, run); });
  return !claimed || std::ranges::count(taken_back, *claimed) != 0;
}

std::vector<Instant> Control::missing_times(const Target& trigger, Instant from, Instant to,
                                            const BackfillOptions& options) const {
  return shared_->read([&](Transaction& t) { return store::missing_times(t, trigger, from, to, options); });
}

std::vector<RunId> Control::backfill(const Target& trigger, Instant from, Instant to,
                                     const BackfillOptions& options) {
  std::vector<RunId> runs;
  shared_->edit(actor_, [&](Transaction& t) { runs = store::backfill(t, trigger, from, to, options); });
  return runs;
}

void Control::declare_dead(std::string_view node) {
  shared_->edit(actor_, [&](Transaction& t) { store::declare_dead(t, node); });
}

void Control::drain(std::string_view node, bool draining) {
  shared_->edit(actor_, [&](Transaction& t) { store::drain(t, node, draining); });
}

CopyCount Control::copy_to(const std::string& database) { return shared_->store.copy_to(database); }

Target Control::resolve(const Target& target) const {
  return shared_->read([&](Transaction& t) { return store::resolved(target, store::resolve(t, target)); });
}

std::vector<TaskInfo> Control::tasks(const Target& target, std::int64_t skip, std::int64_t limit) const {
  return shared_->read([&](Transaction& t) { return store::list_tasks(t, target, skip, limit); });
}

std::vector<TriggerInfo> Control::triggers(const TriggerQuery& query) const {
  return shared_->read([&](Transaction& t) { return store::list_triggers(t, query); });
}

TriggerInfo Control::trigger(std::string_view path) const {
  auto found = triggers({.target = Target::trigger(path)});
  if (found.empty()) throw NotFound(fmt::format("trigger '{}' has been deleted", path));
  return std::move(found.front());
}

std::vector<Run> Control::runs(const RunQuery& query) const {
  return shared_->read([&](Transaction& t) { return store::list_runs(t, query); });
}

std::optional<Instant> Control::history_start(const Target& target) const {
  return shared_->read([&](Transaction& t) { return store::history_start(t, target); });
}

std::vector<Hold> Control::holds(const Target& target) const {
  return shared_->read([&](Transaction& t) { return store::list_holds(t, target); });
}

std::vector<NamedCalendar> Control::calendars(std::string_view service) const {
  return shared_->read([&](Transaction& t) { return t.calendars().list(as_text(service)); });
}

std::vector<ServiceInfo> Control::services() const { return shared_->read(store::list_services); }
std::vector<NodeInfo> Control::nodes() const { return shared_->read(store::list_nodes); }

}  // namespace detent
