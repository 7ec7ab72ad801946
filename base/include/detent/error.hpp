#pragma once

#include <stdexcept>

namespace detent {

/// The base of everything that Detent throws. `what()` is written for a person.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A schedule, file, name or option is wrong. Nothing was changed.
class InvalidInput : public Error {
 public:
  using Error::Error;
};

/// No trigger, task or run goes by that name. The message offers the nearest match.
class NotFound : public InvalidInput {
 public:
  using InvalidInput::InvalidInput;
};

/// The name is taken, or the thing is in no state for the operation.
class Conflict : public InvalidInput {
 public:
  using InvalidInput::InvalidInput;
};

/// The database cannot be opened, read or written.
class StoreError : public Error {
 public:
  using Error::Error;
};

}  // namespace detent
