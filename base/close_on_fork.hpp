#pragma once

namespace detent {

/// While it lives, a child of `fork` gets /dev/null in the place of that descriptor. It is for those that
/// speak for this process, which a child would hold open after its death. A child of `vfork` keeps them.
class CloseOnFork {
 public:
  /// A negative descriptor is none.
  explicit CloseOnFork(int descriptor);
  ~CloseOnFork();
  CloseOnFork(const CloseOnFork&) = delete;
  CloseOnFork& operator=(const CloseOnFork&) = delete;

 private:
  int descriptor_;
};

}  // namespace detent
