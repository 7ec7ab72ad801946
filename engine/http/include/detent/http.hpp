#pragma once

#include <detent/job.hpp>

#include <memory>

// Link `detent::http` for these. It brings in libcurl.

namespace detent {

/// Makes the calls of HTTP tasks, all on one thread that starts with the first call. Give it to
/// `Scheduler::register_http`. Calls in flight keep within `open_file_shares`; more wait their turn.
std::unique_ptr<Runner> make_http_runner();

/// Whether making the call reads `${env:NAME}` or `${file:PATH}`.
bool reads_secrets(const HttpCall& call);

}  // namespace detent
