#include "secret_watch.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

namespace detent::engine {
namespace {

bool exists(const SecretName& secret) {
  return secret.source == SecretName::Source::env ? std::getenv(secret.name.c_str()) != nullptr
                                                  : access(secret.name.c_str(), R_OK) == 0;
}

}  // namespace

bool SecretWatch::has_all_of(const Task& task) {
  return std::ranges::all_of(secrets_of(task.http), [&](SecretName secret) {
    if (secret.source == SecretName::Source::file)
      secret.name = std::filesystem::path(task.dir) / secret.name;
    const auto [known, is_new] = is_there_.try_emplace(std::move(secret));
    if (is_new) known->second = exists(known->first);
    return known->second;
  });
}

bool SecretWatch::refresh() {
  bool has_changed = false;
  for (auto& [secret, is_there] : is_there_) {
    const bool was_there = std::exchange(is_there, exists(secret));
    has_changed |= was_there != is_there;
  }
  return has_changed;
}

}  // namespace detent::engine
