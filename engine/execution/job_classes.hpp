#pragma once

#include <detent/job.hpp>

#include <mutex>
#include <unordered_map>

#include "execution.hpp"

namespace detent::engine {

/// The classes that a node has, and each task's instance. Thread-safe.
class JobClasses {
 public:
  void add(std::string name, JobFactory factory);
  void add(std::string name, JobFunction function);
  std::vector<std::string> names() const;

  /// Runs the job on this thread, making and initialising its instance first if need be. Never throws.
  void run(Execution& execution);

 private:
  struct Instance;
  std::shared_ptr<Instance> instance_for(const store::TaskPtr& task);

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const JobFactory>> factories_;
  std::unordered_map<store::Id, std::shared_ptr<Instance>> instances_;
};

}  // namespace detent::engine
