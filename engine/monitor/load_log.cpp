#include "load_log.hpp"

#include "store/cluster/coverage.hpp"

namespace detent::engine {

LoadLog::LoadLog(const Listeners& listeners, const std::string& node)
    : listeners_(listeners), own_name_(store::loader_name(node)) {}

void LoadLog::look(store::Transaction& transaction) {
  // Each removal is announced, so a quiet store costs no query.
  const store::Id latest = transaction.feed().latest();
  if (seen_announcement_ == latest) return;
  for (auto& [service, notes] : store::read_removals(transaction)) {
    std::int64_t& seen = seen_revisions_[service];
    for (store::RemovalNote& note : notes) {
      if (seen_announcement_ && note.revision > seen && note.loader != own_name_)
        unlogged_.push_back(std::move(note.text));
    }
    seen = notes.back().revision;
  }
  seen_announcement_ = latest;
}

void LoadLog::act() {
  for (const std::string& text : std::exchange(unlogged_, {})) listeners_.log(LogLevel::warning, text);
}

}  // namespace detent::engine
