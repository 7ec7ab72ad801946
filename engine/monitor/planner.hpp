#pragma once

#include "agenda_updater.hpp"
#include "capacity.hpp"
#include "store/firing/claim.hpp"

namespace detent::engine {

/// How far a look at the agenda reaches.
struct Outlook {
  Instant now;
  Duration lead{};

  Instant reach(Agenda::Line line) const { return line == Agenda::Line::on_time ? now : now + lead; }
};

/// Chooses what a node asks for: the earliest due entries that it has room to start soon. Not thread-safe.
class Planner {
 public:
  Planner(Agenda& agenda, AgendaUpdater& updater, Capacity& capacity)
      : agenda_(agenda), updater_(updater), capacity_(capacity) {}

  bool has_pick(Outlook outlook);
  std::vector<store::Pick> pick(Outlook outlook);
  /// One of these follows each `pick`: the store's answer, or there was none.
  void claimed(const store::Claimed& claimed);
  void put_back();

  /// When to look again: the moment at which the next entry comes within the lead of `last`.
  std::optional<Instant> next_look(Outlook last);
  /// The earliest time in the agenda, leaving out parked entries and backfills.
  std::optional<Instant> earliest();
  /// Whether something that is due by then waits for room.
  bool is_behind(Instant by) { return agenda_.has_parked() || (earliest() && earliest() <= by); }

 private:
  struct Choice {
    Agenda::Line line;
    const store::TaskRow* task;
    bool has_room;
  };
  std::optional<Choice> choose(Outlook outlook);
  std::int64_t room_for(const Agenda::Item& item, Outlook outlook) const;

  Agenda& agenda_;
  AgendaUpdater& updater_;
  Capacity& capacity_;
  std::vector<Agenda::Item> picked_;
};

}  // namespace detent::engine
