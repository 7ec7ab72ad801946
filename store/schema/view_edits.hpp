#pragma once

#include "store/db/dialect.hpp"

namespace detent::store {

/// The statements that let operators write to the views. A write stores the new text, and leaves a row in
/// detent_edits from which Detent does the checking and planning.
std::string view_edits(const Dialect& dialect);

}  // namespace detent::store
