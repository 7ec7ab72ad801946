#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/utf8.hpp"
#include "shared.hpp"
#include "store/copy.hpp"
#include "store/define.hpp"
#include "store/history.hpp"
#include "store/model/encoding.hpp"
#include "store/nodes.hpp"
#include "store/operate.hpp"
#include "store/queries.hpp"
#include "store/scope.hpp"

namespace detent {
namespace {

using store::Transaction;

std::string user_at_host() {
  const auto user = find_user();
  return fmt::format("{}@{}", user ? user->name : std::to_string(geteuid()), host_name());
}

}  // namespace

Control::Shared::Shared(const std::string& database, const store::Opening& opening,
                        std::shared_ptr<Clock> given_clock)
    : clock(std::move(given_clock)), store(database, opening, [this] { return clock.now(); }) {
  if (store.database().reach() != store::Database::Reach::network) return;
  store.read([this](Transaction& transaction) { clock.follow(store::lease_time(transaction), {}); });
}

std::vector<store::Id> Control::Shared::change(std::string_view actor,
                                               const store::JobStore::Operation& operation) {
  store::Recall recall;
  bool can_wait = false;
  store.write(actor, [&](Transaction& transaction) {
    operation(transaction);
    recall = std::move(transaction.recall);
    // The node's own polling comes to it in time, and takes many such changes at once.
    can_wait = recall.empty() && transaction.matters_from() > transaction.now + std::chrono::seconds(1);
    recall.last_record = transaction.last_record();
  });
  if (can_wait) return {};
  const std::shared_lock lock(node_mutex_);
  return node_ ? node_(recall) : std::vector<store::Id>();
}

void Control::Shared::set_node(Obey obey) {
  const std::unique_lock lock(node_mutex_);
  store.watched = static_cast<bool>(obey);
  node_ = std::move(obey);
}

Control::Control(const std::string& database, IfMissing if_missing)
    : Control(std::make_shared<Shared>(database, store::Opening{.create = if_missing == IfMissing::create},
                                       nullptr)) {}

Control::Control(std::shared_ptr<Shared> shared) : shared_(std::move(shared)), actor_(user_at_host()) {}

Control Control::as(std::string_view actor) const {
  Control other = *this;
  other.actor_ = as_text(actor);
  return other;
}

const std::string& Control::location() const { return shared_->store.database().location(); }
bool Control::created() const { return shared_->store.database().created(); }
Instant Control::now() const { return shared_->clock.now(); }

ChangeCount Control::add(const Task& task) { return add({}, {&task, 1}); }
ChangeCount Control::add(const Trigger& trigger) { return add({&trigger, 1}, {}); }
ChangeCount Control::replace(const Task& task) { return replace({}, {&task, 1}); }
ChangeCount Control::replace(const Trigger& trigger) { return replace({&trigger, 1}, {}); }

ChangeCount Control::add(std::span<const Trigger> triggers, std::span<const Task> tasks) {
  ChangeCount count;
  shared_->change(actor_,
                  [&](Transaction& t) { count = store::put_all(t, triggers, tasks, store::Put::add); });
  return count;
}

ChangeCount Control::replace(std::span<const Trigger> triggers, std::span<const Task> tasks) {
  ChangeCount count;
  shared_->change(actor_,
                  [&](Transaction& t) { count = store::put_all(t, triggers, tasks, store::Put::replace); });
  return count;
}

ChangeCount Control::replace(const NamedCalendar& calendar) {
  ChangeCount count;
  shared_->change(actor_, [&](Transaction& t) { count = store::replace_calendar(t, calendar); });
  return count;
}

void Control::remove_calendar(std::string_view service, std::string_view name) {
  shared_->change(actor_,
                  [&](Transaction& t) { store::remove_calendar(t, as_text(service), as_text(name)); });
}

ChangeCount Control::declare(const Declaration& declaration) {
  auto plan = shared_->read([&](Transaction& t) { return store::plan_declaration(t, declaration); });
  ChangeCount count;
  shared_->change(declaration.file.empty() ? actor_ : as_text(declaration.file),
                  [&](Transaction& t) { count = store::apply_declaration(t, declaration, plan); });
  return count;
}

void Control::reschedule(const Target& trigger, std::string_view schedule, std::string_view zone) {
  shared_->change(actor_, [&](Transaction& t) { store::reschedule(t, trigger, schedule, zone); });
}

Removal Control::remove(const Target& target) {
  store::Removed removed;
  const auto taken_back =
      store::distinct(shared_->change(actor_, [&](Transaction& t) { removed = store::remove(t, target); }));
  const auto was_taken_back = [&](store::Id seq) { return std::ranges::binary_search(taken_back, seq); };
  return {removed.triggers, removed.fired == 0 && std::ranges::all_of(removed.claimed, was_taken_back),
          removed.target};
}

void Control::pause(const Target& target) {
  shared_->change(actor_, [&](Transaction& t) { store::pause(t, target); });
}

void Control::resume(const Target& target) {
  shared_->change(actor_, [&](Transaction& t) { store::resume(t, target); });
}

RunId Control::fire(const Target& target, const Params& params) {
  RunId run = 0;
  shared_->change(actor_, [&](Transaction& t) { run = store::fire(t, target, params); });
  return run;
}

int Control::redo(RunId run) {
  int attempt = 0;
  shared_->change(actor_, [&](Transaction& t) { attempt = store::redo(t, run); });
  return attempt;
}

bool Control::cancel(RunId run) {
  std::optional<store::Id> claimed;
  const auto taken_back = shared_->change(actor_, [&](Transaction& t) { claimed = store::cancel(t, run); });
  return !claimed || std::ranges::count(taken_back, *claimed) != 0;
}

std::vector<Instant> Control::missing_times(const Target& trigger, Instant from, Instant to) const {
  return shared_->read([&](Transaction& t) { return store::missing_times(t, trigger, from, to); });
}

std::vector<RunId> Control::backfill(const Target& trigger, Instant from, Instant to) {
  std::vector<RunId> runs;
  shared_->change(actor_, [&](Transaction& t) { runs = store::backfill(t, trigger, from, to); });
  return runs;
}

void Control::drain(std::string_view node, bool draining) {
  shared_->change(actor_, [&](Transaction& t) { store::drain(t, node, draining); });
}

CopyCount Control::copy_to(const std::string& database) {
  CopyCount count;
  shared_->change(actor_, [&](Transaction& t) { count = store::copy_store(t, database); });
  return count;
}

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

std::vector<NamedCalendar> Control::calendars(std::string_view service) const {
  return shared_->read([&](Transaction& t) { return store::list_calendars(t, as_text(service)); });
}

std::vector<ServiceInfo> Control::services() const { return shared_->read(store::list_services); }
std::vector<NodeInfo> Control::nodes() const { return shared_->read(store::list_nodes); }

}  // namespace detent
