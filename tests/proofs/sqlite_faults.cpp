#include "disk.hpp"
#include "store_faults.hpp"

namespace detent::test {

const bool knows_dead_without_journal = true;

std::shared_ptr<void> intercept_store(const std::function<StoreFault(StoreOperation)>& hook) {
  return std::make_shared<Disk>([hook](Disk::Operation operation, const std::string&) {
    const StoreFault fault = hook(operation == Disk::Operation::write  ? StoreOperation::write
                                  : operation == Disk::Operation::sync ? StoreOperation::commit
                                                                       : StoreOperation::other);
    return fault == StoreFault::none ? SQLITE_OK : fault == StoreFault::full ? SQLITE_FULL : SQLITE_IOERR;
  });
}

}  // namespace detent::test
