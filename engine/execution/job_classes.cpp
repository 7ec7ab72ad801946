#include "job_classes.hpp"

#include <detent/error.hpp>

#include <atomic>

#include "engine/threads.hpp"

namespace detent::engine {
namespace {

class FunctionJob final : public Job {
 public:
  explicit FunctionJob(std::shared_ptr<JobFunction> function) : function_(std::move(function)) {}
  void repeat(JobContext& context) override { (*function_)(context); }

 private:
  std::shared_ptr<JobFunction> function_;
};

}  // namespace

struct JobClasses::Instance {
  store::TaskPtr task;  ///< As it was last seen. Guarded by the classes' mutex.
  std::shared_ptr<const JobFactory> factory;
  std::mutex init_mutex;
  std::atomic<bool> is_ready = false;
  std::unique_ptr<Job> job;
};

void JobClasses::add(std::string name, JobFactory factory) {
  if (name.empty() || !factory) throw InvalidInput("a class needs a name and something to run");
  const std::scoped_lock lock(mutex_);
  std::erase_if(instances_, [&](const auto& entry) { return entry.second->task->task.class_name == name; });
  factories_[std::move(name)] = std::make_shared<JobFactory>(std::move(factory));
}

void JobClasses::add(std::string name, JobFunction function) {
  if (!function) throw InvalidInput("a class needs something to run");
  add(std::move(name), JobFactory([shared = std::make_shared<JobFunction>(std::move(function))] {
        return std::make_unique<FunctionJob>(shared);
      }));
}

std::vector<std::string> JobClasses::names() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(factories_.size());
  for (const auto& [name, unused] : factories_) names.push_back(name);
  return names;
}

std::shared_ptr<JobClasses::Instance> JobClasses::instance_for(const store::TaskPtr& task) {
  std::shared_ptr<Instance>
      outdated;  // Destroyed after the lock is released, since that runs the user's code.
  const std::scoped_lock lock(mutex_);
  if (const auto found = instances_.find(task->id); found != instances_.end()) {
    const store::TaskPtr& known = found->second->task;
    if (known == task) return found->second;
    // `init` saw the parameters, so new ones call for a new instance.
    if (known->task.class_name == task->task.class_name && known->task.params == task->task.params) {
      found->second->task = task;
      return found->second;
    }
    outdated = found->second;
  }
  const auto factory = factories_.find(task->task.class_name);
  if (factory == factories_.end()) throw NotFound("this node has no class '" + task->task.class_name + "'");
  auto instance = std::make_shared<Instance>();
  instance->task = task;
  instance->factory = factory->second;
  return instances_[task->id] = instance;
}

void JobClasses::run(Execution& execution) {
  try {
    const auto instance = instance_for(execution.claim().task);
    if (!instance->is_ready) {
      const std::scoped_lock lock(instance->init_mutex);
      if (!instance->is_ready) {
        instance->job = (*instance->factory)();
        if (!instance->job) throw Error("the class's factory made nothing");
        instance->job->init(execution.task());
        instance->is_ready = true;
      }
    }
    instance->job->repeat(execution);
  } catch (...) {
    execution.fail(current_error());
  }
}

}  // namespace detent::engine
