#include <doctest/doctest.h>
#include <detent/control.hpp>

#include "support/process.hpp"

namespace detent::test {
namespace {

namespace fs = std::filesystem;

const fs::path source = DETENT_SOURCE_DIR;
const fs::path embed = EMBED_FOLDER;

/// For builds, which may take minutes on a busy machine.
void must_succeed(std::vector<std::string> command, const fs::path& folder = {}) {
  Process process(std::move(command), {.dir = folder});
  const auto status = process.wait_for(std::chrono::minutes(10));
  REQUIRE_MESSAGE(status == 0, process.out(), process.err());
}

void configure(const fs::path& project, const fs::path& build, const std::string& option,
               const std::string& shared = "OFF") {
  const std::string flags = "-DCMAKE_CXX_FLAGS=" CXX_FLAGS;
  must_succeed({CMAKE, "-S", project, "-B", build, option, flags, "-DCMAKE_UNITY_BUILD=ON",
                "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0", "-DBUILD_SHARED_LIBS=" + shared});
}

void check_manual_clock_example(const fs::path& build) {
  must_succeed({CMAKE, "--build", build, "--target", "manual_clock"});
  CHECK(run_program({build / "manual_clock"}).out == "12 payouts\n");
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
  return text;
}

}  // namespace

TEST_CASE("hello fires, and after a kill carries on with its count") {
  const Scratch scratch;
  Process hello({embed / "hello"}, {.dir = scratch.path()});
  CHECK(hello.says("Hello, fire 1"));
  hello.stop(SIGKILL);
  must_succeed(
      {"sqlite3", scratch / "hello.db", "UPDATE triggers SET next_fire_time = datetime('now', '+1 second')"});
  Process again({embed / "hello"}, {.dir = scratch.path()});
  CHECK(again.says("Hello, fire 2"));
  CHECK(again.err().empty());
}

TEST_CASE("the service example keeps its job's state between starts") {
  const Scratch scratch;
  CHECK(run_program({embed / "service"}, {.dir = scratch.path()}).out ==
        "succeeded: digest 1 for the east\n");
  CHECK(run_program({embed / "service"}, {.dir = scratch.path()}).out ==
        "succeeded: digest 2 for the east\n");
}

TEST_CASE("the example of signals shuts down in good order on SIGTERM") {
  const Scratch scratch;
  Process ticking({embed / "until_stopped"}, {.dir = scratch.path()});
  REQUIRE(ticking.says("tick"));
  CHECK(ticking.stop(SIGTERM) == 0);
  CHECK(run_program({"sqlite3", scratch / "ticks.db", "SELECT state FROM detent_nodes"}).out == "stopped\n");
}

TEST_CASE("exit in a job ends a program whose scheduler is static") {
  const Scratch scratch;
  CHECK(run_program({UNRULY_HOST, "exit"}, {.dir = scratch.path()}).status == 7);
}

TEST_CASE("a forked child keeps neither a killed node nor its commands alive") {
  const Scratch scratch;
  Process host({UNRULY_HOST, "fork"}, {.dir = scratch.path()});
  REQUIRE(host.says("is forked"));
  const pid_t child = std::stoi(host.out());
  REQUIRE(eventually([&] { return scratch.read("command.pid").ends_with('\n'); }));
  host.signal(SIGKILL);
  CHECK(
      eventually([&] { return Control(scratch / "host.db").nodes().at(0).state == NodeInfo::State::dead; }));
  CHECK(eventually([&] { return !is_alive(std::stoi(scratch.read("command.pid"))); }));
  CHECK(is_alive(child));
  kill(child, SIGKILL);
}

TEST_CASE("the delayed jobs example cancels only the order that was not paid") {
  const Scratch scratch;
  CHECK(run_program({embed / "delayed_jobs"}, {.dir = scratch.path()}).out ==
        "order 42 was paid\norder 43 was not paid in time\n");
}

TEST_CASE("a program that only embeds the scheduler links neither libcurl nor libpq") {
  const std::string libraries = run_program({"ldd", embed / "hello"}).out;
  CHECK(libraries.contains("libsqlite3"));
  CHECK(!libraries.contains("libcurl"));
  CHECK(!libraries.contains("libpq"));
}

TEST_CASE("the C++ in the docs is taken from the examples") {
  std::string examples;
  for (const auto& entry : fs::recursive_directory_iterator(source / "examples")) {
    if (entry.path().extension() == ".cpp") examples += without_spaces(read_file(entry.path()));
  }
  std::vector<fs::path> pages{source / "README.md"};
  for (const auto& entry : fs::directory_iterator(source / "docs")) pages.push_back(entry.path());
  int blocks = 0;
  for (const fs::path& page : pages) {
    const std::string text = read_file(page);
    constexpr std::string_view opening = "```cpp\n";
    for (auto at = text.find(opening); at != std::string::npos; at = text.find(opening, at), ++blocks) {
      at += opening.size();
      const std::string code = text.substr(at, text.find("```", at) - at);
      CHECK_MESSAGE(examples.contains(without_spaces(code)), page.string(), ":\n", code);
    }
  }
  CHECK(blocks > 0);
}

TEST_CASE("find_package works on an installed copy, for a program and for a plugin") {
  const Scratch scratch;
  must_succeed({CMAKE, "--install", DETENT_BINARY_DIR, "--prefix", scratch / "prefix"});
  const std::string prefix = "-DCMAKE_PREFIX_PATH=" + scratch / "prefix";
  configure(source / "examples/embed", scratch / "embed", prefix);
  check_manual_clock_example(scratch / "embed");

  configure(source / "examples/plugin", scratch / "plugin", prefix);
  must_succeed({CMAKE, "--build", scratch / "plugin"});
  Process run({scratch / "prefix/bin/detent", "run", source / "examples/plugin/tasks.xml", "--db",
               scratch / "tasks.db", "--plugin", scratch / "plugin/libgreeter.so"});
  CHECK(run.says("succeeded"));
}

TEST_CASE("the optional components of an installed copy are found by CMake and by pkg-config") {
  const Scratch scratch;
  must_succeed({CMAKE, "--install", DETENT_BINARY_DIR, "--prefix", scratch / "prefix"});
  scratch.write("main.cpp", R"(
#include <detent/http.hpp>
#include <detent/postgres.hpp>
#include <detent/scheduler.hpp>
int main() {
  detent::enable_postgres();
  detent::Scheduler scheduler(":memory:", {.history = {.age = std::chrono::days(1)}});
  scheduler.register_http(detent::make_http_runner());
  scheduler.declare({.tasks = {{.name = "ping", .http = {.urls = {"http://127.0.0.1/"}}}}});
  scheduler.replace(detent::NamedCalendar{.name = "none"});
  scheduler.pause("ping", {.reason = "test"});
  return int(scheduler.runs({.limit = 1}).size() + scheduler.triggers({.limit = 1}).size());
})");
  scratch.write("CMakeLists.txt", R"(
cmake_minimum_required(VERSION 4.4)
project(both)
find_package(detent REQUIRED COMPONENTS http postgres)
add_executable(both main.cpp)
target_link_libraries(both detent::http detent::postgres))");
  configure(scratch.path(), scratch / "build", "-DCMAKE_PREFIX_PATH=" + scratch / "prefix");
  must_succeed({CMAKE, "--build", scratch / "build"});
  must_succeed({"sh", "-c",
                "export PKG_CONFIG_PATH=$(dirname $(find $PWD/prefix -name detent.pc)); " CXX " " CXX_FLAGS
                " -std=c++23 -Wall -Wextra -Werror main.cpp $(pkg-config --cflags --libs detent-http "
                "detent-postgres) && ./a.out"},
               scratch.path());
}

TEST_CASE("FetchContent, and so add_subdirectory, builds shared libraries on request and installs nothing") {
  const Scratch scratch;
  const fs::path repository = scratch / "detent";
  fs::create_directory(repository);
  for (const char* part : {"CMakeLists.txt", "cmake", "base", "triggers", "misfire", "store", "engine"}) {
    fs::copy(source / part, repository / part, fs::copy_options::recursive);
  }
  must_succeed({"sh", "-c",
                "git init -q -b main && git add . && git -c user.name=test -c user.email=test@example.org "
                "commit -qm copy"},
               repository);
  configure(source / "examples/embed", scratch / "fetched", "-DDETENT_GIT=file://" + repository.string(),
            "ON");
  check_manual_clock_example(scratch / "fetched");
  CHECK(run_program({"ldd", scratch / "fetched/manual_clock"}).out.contains("libdetent.so"));
  must_succeed({CMAKE, "--install", scratch / "fetched", "--prefix", scratch / "prefix"});
  CHECK_FALSE(fs::exists(scratch / "prefix"));
  configure(source / "examples/embed", scratch / "beside", "-DDETENT_SOURCE=" + repository.string());
}

}  // namespace detent::test
