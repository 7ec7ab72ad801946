#include "job_store.hpp"

#include <detent/error.hpp>

#include "define.hpp"

namespace detent::store {

JobStore::JobStore(const std::string& location, const Opening& opening, std::function<Instant()> now)
    : database_(open_database(location, opening)),
      now_(std::move(now)),
      writer_{database_.get(), database_->connect()} {}

void JobStore::write(std::string_view actor, const Operation& operation) {
  const std::scoped_lock lock(writer_mutex_);
  Transaction transaction(writer_, Connection::Access::write, actor);
  transaction.now = now_();
  if (transaction.has_edits()) settle_edits(transaction, watched);
  operation(transaction);
  transaction.commit();
}

void JobStore::read(const Operation& operation) {
  if (database_->reach() == Database::Reach::connection) return write("", operation);
  const auto give_back = [this](Session* session) {
    const std::scoped_lock lock(readers_mutex_);
    idle_readers_.emplace_back(session);
  };
  const std::unique_ptr<Session, decltype(give_back)> reader(borrow_reader().release(), give_back);
  for (const bool may_settle : {true, false}) {
    {
      Transaction transaction(*reader, Connection::Access::read, "");
      transaction.now = now_();
      if (!may_settle || !transaction.has_edits()) return operation(transaction);
    }
    try {
      write("", [](Transaction&) {});
    } catch (const StoreError&) {
      // A store that cannot be written can still be read, with its edits as they stand.
    }
  }
}

std::unique_ptr<Session> JobStore::borrow_reader() {
  {
    const std::scoped_lock lock(readers_mutex_);
    if (!idle_readers_.empty()) {
      auto reader = std::move(idle_readers_.back());
      idle_readers_.pop_back();
      return reader;
    }
  }
  return std::make_unique<Session>(Session{database_.get(), database_->connect()});
}

}  // namespace detent::store
