#include "wire.hpp"

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <cstring>
#include <set>
#include <sstream>
#include <utility>

namespace detent::store::postgres {
namespace {

constexpr std::size_t most_statements = 1000;
constexpr int binary_format = 1;
constexpr std::string_view lock_not_available = "55P03";
constexpr std::string_view deadlock_detected = "40P01";

/// The options that the environment, or a service file that it names, has set.
std::set<std::string> preset_options() {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(PQconndefaults(),
                                                                               PQconninfoFree);
  std::set<std::string> preset;
  for (const PQconninfoOption* one = options.get(); one != nullptr && one->keyword != nullptr; ++one) {
    if ((one->envvar != nullptr && std::getenv(one->envvar) != nullptr) ||
        (one->val != nullptr && (one->compiled == nullptr || std::strcmp(one->val, one->compiled) != 0)))
      preset.emplace(one->keyword);
  }
  return preset;
}

PGconn* connect_to(const std::string& url) {
  // A server that is cut off is noticed in about ten seconds, whether or not anything is being sent.
  constexpr std::pair<const char*, const char*> defaults[]{{"connect_timeout", "5"},
                                                           {"keepalives_idle", "4"},
                                                           {"keepalives_interval", "2"},
                                                           {"keepalives_count", "3"},
                                                           {"tcp_user_timeout", "10000"},
                                                           {"target_session_attrs", "primary"},
                                                           {"fallback_application_name", "detent"}};
  const std::set<std::string> preset = preset_options();
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : defaults) {
    if (preset.contains(name)) continue;
    names.push_back(name);
    values.push_back(value);
  }
  // The URL overrides what comes before it.
  names.insert(names.end(), {"dbname", "client_encoding", nullptr});
  values.insert(values.end(), {url.c_str(), "UTF8", nullptr});
  return PQconnectdbParams(names.data(), values.data(), 1);
}

std::string on_one_line(std::string_view message) {
  std::istringstream words{std::string(message)};
  std::string line;
  for (std::string word; words >> word;) line.append(line.empty() ? "" : " ").append(word);
  return line;
}

}  // namespace

void Wire::Release::operator()(pg_conn* connection) const { PQfinish(connection); }
void Wire::Release::operator()(pg_result* result) const { PQclear(result); }

Wire::Wire(const Address& address) : location_(address.shown), connection_(connect_to(address.url)) {
  if (std::string_view(PQerrorMessage(connection_.get())).contains("unsupported startup parameter"))
    fail(fmt::format("{} (a pooler passes on no options; name a schema with ?schema=NAME)",
                     PQerrorMessage(connection_.get())));
  check(PQstatus(connection_.get()) == CONNECTION_OK);
  PQsetNoticeReceiver(connection_.get(), [](void*, const PGresult*) {}, nullptr);
  check(PQsetnonblocking(connection_.get(), 1) == 0);
  // A pooler makes up the process id that it greets a client with.
  const RowHandler compare = [&](Values row) {
    is_pooled_ = row[0].integer() != PQbackendPID(connection_.get());
  };
  queue("SELECT pg_backend_pid()", {}, &compare);
  finish();
}

std::string_view Wire::options() const { return PQoptions(connection_.get()); }

void Wire::queue(const std::string& sql, const Parameters& parameters, const RowHandler* handler) {
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const Parameter& parameter : parameters) {
    types.push_back(static_cast<Oid>(parameter.type));
    values.push_back(parameter.bytes ? parameter.bytes->data() : nullptr);
    lengths.push_back(parameter.bytes ? static_cast<int>(parameter.bytes->size()) : 0);
  }
  const std::vector formats(parameters.size(), binary_format);
  end_copy();
  check(PQenterPipelineMode(connection_.get()));
  const auto count = static_cast<int>(values.size());
  check(is_pooled_ ? PQsendQueryParams(connection_.get(), sql.c_str(), count, types.data(), values.data(),
                                       lengths.data(), formats.data(), binary_format)
                   : PQsendQueryPrepared(connection_.get(), prepared(sql, types).c_str(), count,
                                         values.data(), lengths.data(), formats.data(), binary_format));
  awaited_.push_back(handler);
}

const std::string& Wire::prepared(const std::string& sql, std::span<const unsigned> types) {
  std::string& name = statements_[fmt::format("{} {}", sql, fmt::join(types, ","))];
  if (!name.empty()) return name;
  name = fmt::format("s{}", statements_.size());
  check(PQsendPrepare(connection_.get(), name.c_str(), sql.c_str(), static_cast<int>(types.size()),
                      types.data()));
  awaited_.push_back(nullptr);
  return name;
}

void Wire::finish() {
  end_copy();
  if (awaited_.empty()) return;
  check(PQpipelineSync(connection_.get()));
  for (; !awaited_.empty(); awaited_.pop_front()) read_results(awaited_.front());
  check(PQresultStatus(next_result().get()) == PGRES_PIPELINE_SYNC);
  check(PQexitPipelineMode(connection_.get()));
}

void Wire::script(const std::string& sql) {
  send_script(sql);
  read_results(nullptr);
}

void Wire::copy(const std::string& sql, std::generator<std::string> pieces) {
  send_script(sql);
  check(PQresultStatus(next_result().get()) == PGRES_COPY_IN);
  for (const std::string& bytes : pieces) {
    check(PQputCopyData(connection_.get(), bytes.data(), static_cast<int>(bytes.size())) == 1);
    flush();
  }
  check(PQputCopyEnd(connection_.get(), nullptr) == 1);
  flush();
  is_copying_ = true;
}

void Wire::end_copy() {
  if (std::exchange(is_copying_, false)) read_results(nullptr);
}

void Wire::start_script(const std::string& sql) {
  check(PQconsumeInput(connection_.get()));
  while (PQisBusy(connection_.get()) == 0) {
    if (!next_result()) return send_script(sql);
  }
}

bool Wire::is_fit() const {
  // A server says nothing unasked but its farewell.
  pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN};
  return PQstatus(connection_.get()) == CONNECTION_OK && poll(&socket, 1, 0) == 0 &&
         statements_.size() < most_statements;
}

void Wire::send_script(const std::string& sql) {
  finish();
  check(PQsendQuery(connection_.get(), sql.c_str()));
}

Wire::Result Wire::next_result() {
  flush();
  while (PQisBusy(connection_.get()) != 0) await(POLLIN);
  Result result(PQgetResult(connection_.get()));
  if (!result || PQresultStatus(result.get()) != PGRES_FATAL_ERROR) return result;
  // Only the first line: the rest may quote rows, and so a task's secrets.
  const char* cause = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
  const char* state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
  if (state != nullptr && (state == lock_not_available || state == deadlock_detected))
    throw Locked(location_ + ": the database is locked");
  fail(cause != nullptr ? cause : PQresultErrorMessage(result.get()));
}

void Wire::read_results(const RowHandler* handler) {
  while (const Result result = next_result()) {
    if (handler == nullptr) continue;
    const PGresult* rows = result.get();
    const int width = PQnfields(rows);
    for (int row = 0, count = PQntuples(rows); row < count; ++row) {
      row_.clear();
      for (int column = 0; column < width; ++column) {
        const auto size = static_cast<std::size_t>(PQgetlength(rows, row, column));
        row_.push_back(
            size == 0 ? Value() : decode(Type{PQftype(rows, column)}, {PQgetvalue(rows, row, column), size}));
      }
      (*handler)(row_);
    }
  }
}

void Wire::flush() {
  // Answers are taken in meanwhile, or both sides could wait with full buffers.
  while (const int unsent = PQflush(connection_.get())) {
    check(unsent > 0);
    await(POLLIN | POLLOUT);
  }
}

void Wire::await(short events) {
  check(PQstatus(connection_.get()) == CONNECTION_OK);
  pollfd socket{.fd = PQsocket(connection_.get()), .events = events};
  if (poll(&socket, 1, static_cast<int>(patience_.count())) == 0) {
    fail("the server has not answered for " + format_duration(patience_));
  }
  check(PQconsumeInput(connection_.get()));
}

void Wire::check(int succeeded) const {
  if (succeeded == 0) fail(PQerrorMessage(connection_.get()));
}

void Wire::fail(std::string_view cause) const {
  throw StoreError(fmt::format("{}: {}", location_, on_one_line(cause)));
}

}  // namespace detent::store::postgres
