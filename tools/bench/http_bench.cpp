// http_bench [TRIGGERS] measures the API and HTTP jobs, and prints one JSON line for each figure.
// The clients and the called servers are threads of this program, on loopback.

#include <curl/curl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <detent/http.hpp>
#include <detent/text.hpp>
#include <latch>
#include <thread>

#include "server/server.hpp"
#include "server/transport.hpp"
#include "support/scratch.hpp"

namespace {

using namespace detent;
using namespace std::chrono_literals;
using Milliseconds = std::chrono::duration<double, std::milli>;

void print_figure(std::string_view figure, double value, std::string_view unit) {
  fmt::print("{{\"figure\":\"{}\",\"value\":{:.2f},\"unit\":\"{}\"}}\n", figure, value, unit);
  std::fflush(stdout);
}

template <class Action>
Milliseconds time_of(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::steady_clock::now() - start;
}

/// Triggers that all fire as soon as they can, and then each day.
void add_due_triggers(Scheduler& scheduler, const Task& task, std::int64_t count) {
  scheduler.add(task);
  std::vector<Trigger> batch;
  for (std::int64_t i = 0; i < count; ++i) {
    batch.push_back({.name = fmt::format("{}-{}", task.name, i), .task = task.name, .schedule = "every 1d"});
    if (batch.size() == 50'000 || i + 1 == count) scheduler.add(std::exchange(batch, {}));
  }
}

/// Starts the scheduler, and returns once `count` runs are durable. Throws unless they all succeeded.
void run_burst(Scheduler& scheduler, std::int64_t count) {
  struct Progress {
    std::int64_t left = 0;
    std::string failure;
    std::latch done{1};
  };
  const auto progress = std::make_shared<Progress>();
  progress->left = count;
  scheduler.listen({.finished = [progress](const Run& run) {
    if (progress->left > 0 && run.status != RunStatus::succeeded)
      progress->failure = "a run failed: " + run.message;
    if (--progress->left == 0) progress->done.count_down();
  }});
  scheduler.start();
  progress->done.wait();
  if (!progress->failure.empty()) throw Error(progress->failure);
}

/// Prints how late a job that is due every 10 ms starts, over 5 s.
void measure_lateness(Scheduler& scheduler, std::string_view circumstance) {
  constexpr std::size_t samples = 500;
  struct Probe {
    std::vector<Milliseconds> late;
    std::latch done{1};
  };
  const auto probe = std::make_shared<Probe>();
  const std::string name(circumstance);
  scheduler.schedule(name, "every 10ms delay 500ms", [probe](JobContext& context) {
    if (probe->late.size() == samples) return;
    probe->late.emplace_back(std::chrono::system_clock::now() - context.scheduled_time());
    if (probe->late.size() == samples) probe->done.count_down();
  });
  probe->done.wait();
  scheduler.pause(name);
  auto late = probe->late;
  std::ranges::sort(late);
  print_figure(fmt::format("lateness {}, p50", circumstance), late[samples / 2].count(), "ms");
  print_figure(fmt::format("lateness {}, p99", circumstance), late[samples * 99 / 100].count(), "ms");
}

class Client {
 public:
  explicit Client(const server::Server& server) : base_(server.url() + "/api/v1/") {
    curl_easy_setopt(curl_.get(), CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl_.get(), CURLOPT_XOAUTH2_BEARER, "bench");
    curl_easy_setopt(curl_.get(), CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl_.get(), CURLOPT_NOPROXY, "*");
    curl_easy_setopt(
        curl_.get(), CURLOPT_WRITEFUNCTION,
        +[](char*, std::size_t, std::size_t size, void*) { return size; });
  }

  void get(const std::string& path) const {
    curl_easy_setopt(curl_.get(), CURLOPT_URL, (base_ + path).c_str());
    if (curl_easy_perform(curl_.get()) != CURLE_OK) throw Error("the request failed: " + path);
  }

 private:
  std::string base_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

void measure_api(std::int64_t triggers) {
  const test::Scratch scratch;
  Scheduler scheduler(scratch / "tasks.db");
  add_due_triggers(scheduler, {.name = "job", .class_name = "noop", .concurrency = Task::unlimited},
                   triggers);
  run_burst(scheduler, triggers);
  const server::Server server(scheduler, {.listen = "0", .token = "bench"});

  const std::string name = fmt::format("job-{}", triggers / 2);
  const std::string trigger = "triggers/default/" + name;
  const Run run = scheduler.runs({.target = Target::trigger(name)}).at(0);
  const Client client(server);
  for (const auto& path :
       std::vector<std::string>{"triggers",
                                fmt::format("triggers?after={}", scheduler.trigger(name).cursor),
                                "triggers?service=default",
                                "triggers?state=paused",
                                "triggers?search=" + name,
                                "triggers?troubled=true",
                                "triggers?soonest=true",
                                trigger,
                                trigger + "/why",
                                "tasks",
                                "tasks/default/job/why",
                                "services",
                                "nodes",
                                "runs",
                                fmt::format("runs?before={}", run.cursor),
                                "runs?task=job",
                                "runs?trigger=" + name,
                                "runs?status=failed",
                                "runs?until=2020-01-01",
                                fmt::format("runs/{}", run.id),
                                "timeline?from=2020-01-01&to=2200-01-01"}) {
    std::array<Milliseconds, 5> times{};
    for (auto& time : times) time = time_of([&] { client.get(path); });
    std::ranges::sort(times);
    print_figure(fmt::format("GET {} with {} triggers and runs, median", path, triggers), times[2].count(),
                 "ms");
  }

  measure_lateness(scheduler, "with no API load");
  std::atomic<std::int64_t> requests = 0;
  std::array<std::jthread, 8> load;
  for (auto& thread : load) {
    thread = std::jthread([&](const std::stop_token& stop) {
      for (const Client own(server); !stop.stop_requested(); requests += 3) {
        for (const std::string& path : {std::string("triggers"), std::string("runs"), trigger}) own.get(path);
      }
    });
  }
  const auto time = time_of([&] { measure_lateness(scheduler, "under API load"); });
  print_figure("that load, from 8 clients", static_cast<double>(requests) / (time / 1s), "requests/s");
}

Task http_task(const std::string& url) {
  return {.name = "call", .http = {.urls = {url}, .method = "POST"}, .concurrency = Task::unlimited};
}

void measure_fires(std::int64_t fires) {
  const server::Transport service("0", [](const server::Request&) { return server::Response{.body = "{}"}; });
  const test::Scratch scratch;
  Scheduler scheduler(scratch / "tasks.db");
  scheduler.register_http(make_http_runner());
  add_due_triggers(scheduler, http_task(service.url()), fires);
  const auto time = time_of([&] { run_burst(scheduler, fires); });
  print_figure(fmt::format("burst of {} HTTP fires", fires), static_cast<double>(fires) / (time / 1s),
               "fires/s");
}

void measure_slow_calls() {
  constexpr int calls = 1000;
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  std::vector sockets{socket(AF_INET, SOCK_STREAM, 0)};
  if (bind(sockets[0], generic, size) != 0 || listen(sockets[0], calls) != 0 ||
      getsockname(sockets[0], generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category());
  }

  const test::Scratch scratch;
  Scheduler scheduler(scratch / "tasks.db");
  scheduler.register_http(make_http_runner());
  add_due_triggers(scheduler, http_task(fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port))), calls);
  scheduler.start();
  while (sockets.size() <= calls) sockets.push_back(accept(sockets[0], nullptr, nullptr));
  measure_lateness(scheduler, "beside slow calls");
  const auto in_flight = std::ranges::count(scheduler.running(), "call", &Run::task);
  print_figure("slow calls in flight meanwhile", static_cast<double>(in_flight), "calls");
  std::ranges::for_each(sockets, close);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::int64_t triggers = argc > 1 ? to_integer(argv[1]).value_or(0) : 1'000'000;
  if (triggers < 10) throw InvalidInput("usage: http_bench [TRIGGERS], with 10 or more");
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  measure_api(triggers);
  measure_fires(triggers / 10);
  measure_slow_calls();
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
