#pragma once

#include "store/tables/transaction.hpp"

namespace detent::store {

void pause(Transaction& transaction, const Target& target);
void resume(Transaction& transaction, const Target& target);

/// These take a trigger with its details. Follow a pause with `cancel_inactive`.
void pause_trigger(Transaction& transaction, TriggerRow& row);
void resume_trigger(Transaction& transaction, TriggerRow& row);

}  // namespace detent::store
