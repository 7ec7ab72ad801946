#include "callbacks.hpp"

#include <utility>

namespace detent::engine {
namespace {

thread_local const Callbacks::Scope* innermost = nullptr;

}  // namespace

Callbacks::Scope::Scope(const Callbacks& owner, Kind kind)
    : owner_(owner), kind_(kind), outer_(std::exchange(innermost, this)) {
  if (kind_ == Kind::notice) ++owner_.notices_;
}

Callbacks::Scope::~Scope() {
  innermost = outer_;
  if (kind_ != Kind::notice) return;
  --owner_.notices_;
  if (owner_.is_closed_) owner_.notices_.notify_all();
}

void Callbacks::close() {
  is_closed_ = true;
  for (int count = notices_; count > depth(Kind::notice); count = notices_) notices_.wait(count);
}

int Callbacks::depth(Kind kind) const {
  int depth = 0;
  for (const Scope* scope = innermost; scope != nullptr; scope = scope->outer_)
    depth += &scope->owner_ == this && scope->kind_ == kind ? 1 : 0;
  return depth;
}

}  // namespace detent::engine
