#include <detent/scheduler.hpp>

#include <iostream>

// Sends what has come in since its last run, and keeps its place in the job's state.
class Digest : public detent::Job {
 public:
  void init(const detent::Task& task) override { region_ = task.params.at("region"); }

  void repeat(detent::JobContext& job) override {
    const int sent = job.state().empty() ? 0 : std::stoi(job.state());
    job.note("digest " + std::to_string(sent + 1) + " for the " + region_);
    job.set_state(std::to_string(sent + 1));
  }

 private:
  std::string region_;
};

int main() {
  detent::Scheduler scheduler("service.db");
  scheduler.register_class<Digest>("mail.Digest");
  scheduler.add(detent::Task{
      .name = "digest", .class_name = "mail.Digest", .params = {{"region", "east"}}, .retries = 3});
  scheduler.add(detent::Trigger{.task = "digest", .schedule = "0 9 * * MON-FRI", .zone = "Asia/Shanghai"});
  scheduler.listen({.finished = [&](const detent::Run& run) {
    std::cout << to_string(run.status) << ": " << run.message << '\n';
    scheduler.stop();  // A real service would go on until it is told to stop.
  }});
  scheduler.fire("digest");
  scheduler.run();
}
