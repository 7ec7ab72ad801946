#pragma once

#include "cli/command.hpp"
#include "server/server.hpp"

namespace detent::cli {

/// `--listen`, and the options that go with it.
class ListenOptions {
 public:
  void declare(Syntax& syntax);
  /// Throws InvalidInput, or Error for a name that does not resolve.
  void check() const;
  /// Null without `--listen`. A store that is no file has its token kept in `folder`.
  std::unique_ptr<server::Server> serve(Scheduler& scheduler, const LogSink& log,
                                        const std::filesystem::path& folder) const;

 private:
  server::Settings settings_;
};

}  // namespace detent::cli
