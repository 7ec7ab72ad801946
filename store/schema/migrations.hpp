#pragma once

#include "store/db/connection.hpp"
#include "store/db/dialect.hpp"

namespace detent::store {

struct MigrationStep {
  std::string_view what;  ///< For people: `building indexes`.
  std::function<void(Connection&, const Dialect&)> apply;
};

/// What brings a store of that format, or an empty database, to the current format. The steps are for one
/// transaction.
std::vector<MigrationStep> migration_from(std::optional<std::int64_t> format);

/// A query, for a store of any older format, for the nodes that have neither left nor been found dead: the
/// name, host, pid, journal and time last seen of each.
std::string_view select_older_nodes();

}  // namespace detent::store
