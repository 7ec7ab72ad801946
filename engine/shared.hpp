#pragma once

#include <detent/control.hpp>

#include <shared_mutex>

#include "store/job_store.hpp"
#include "store_clock.hpp"

namespace detent {

struct Control::Shared {
  Shared(const std::string& database, const store::Opening& opening, std::shared_ptr<Clock> given_clock,
         LogSink log);

  /// Commits an edit, and has this process's node notice it at once. Returns the claims that the node took
  /// back.
  std::vector<store::Id> edit(std::string_view actor, const store::JobStore::Operation& operation);

  template <class Query>
  auto read(Query query) {
    std::invoke_result_t<Query, store::Transaction&> result;
    store.read([&](store::Transaction& transaction) { result = query(transaction); });
    return result;
  }

  using Revoke = std::function<std::vector<store::Id>(const store::Revocations&)>;
  /// Returns once no call to the old one is under way.
  void set_node(Revoke revoke);

  engine::StoreClock clock;
  store::JobStore store;

 private:
  std::shared_mutex node_mutex_;
  Revoke node_;
};

}  // namespace detent
