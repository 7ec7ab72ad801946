#pragma once

#include <detent/job.hpp>

#include <memory>
#include <span>

// Link `detent::http` for these. It brings in libcurl.

namespace detent {

/// Makes the calls of HTTP tasks, all on one thread that starts with the first call. Give it to
/// `Scheduler::register_http`. Calls in flight keep within `open_file_shares`; more wait their turn.
std::unique_ptr<Runner> make_http_runner();

/// Whether making the call reads `${env:NAME}` or `${file:PATH}`.
bool reads_secrets(const HttpCall& call);

/// `text` with `***` wherever it holds one of the secrets: as it is, percent-encoded or JSON-escaped.
std::string without_secrets(std::string text, std::span<const std::string> secrets);

}  // namespace detent
