// Stands between Detent and libpq. The server is real, and a fault is a connection that breaks: before a
// round trip, or after the server has done its part.

#include <dlfcn.h>
#include <libpq-fe.h>
#include <sys/socket.h>

#include <string_view>

#include "store_faults.hpp"

namespace detent::test {
namespace {

thread_local std::function<StoreFault(StoreOperation)> current_hook;

bool breaks(PGconn* connection, StoreOperation operation) {
  if (!current_hook || current_hook(operation) == StoreFault::none) return false;
  shutdown(PQsocket(connection), SHUT_RDWR);
  return true;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

const bool knows_dead_without_journal = false;

std::shared_ptr<void> intercept_store(const std::function<StoreFault(StoreOperation)>& hook) {
  current_hook = hook;
  return {nullptr, [](void*) { current_hook = nullptr; }};
}

}  // namespace detent::test

using namespace detent::test;

extern "C" int PQpipelineSync(PGconn* conn) {
  static const auto sync = real<decltype(PQpipelineSync)>("PQpipelineSync");
  breaks(conn, StoreOperation::other);
  return sync(conn);
}

extern "C" PGresult* PQgetResult(PGconn* conn) {
  static const auto get_result = real<decltype(PQgetResult)>("PQgetResult");
  PGresult* result = get_result(conn);
  if (result == nullptr) return nullptr;
  const std::string_view status = PQcmdStatus(result);
  const std::string_view rows = PQcmdTuples(result);
  const bool has_written = !status.starts_with("SELECT") && !rows.empty() && rows != "0";
  if (!has_written && status != "COMMIT") return result;
  if (!breaks(conn, has_written ? StoreOperation::write : StoreOperation::commit)) return result;
  PQclear(result);
  return PQmakeEmptyPGresult(conn, PGRES_FATAL_ERROR);
}
