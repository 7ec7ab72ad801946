#include "support/scratch.hpp"
#include "support/variable.hpp"
#include "times.hpp"

#include <ctime>

using namespace detent;
using namespace detent::test;

namespace {

const std::filesystem::path zoneinfo = "/usr/share/zoneinfo";

std::string local_name(const std::string& tz) {
  const Variable setting("TZ", tz);
  const Zone local = Zone::local();
  CHECK(&Zone::named(local.name()).rules() == &local.rules());
  return local.name();
}

/// Compares offsets with the C library's, at `count` instants that are `step` apart.
void check_against_libc(const std::string& name, Instant from, Duration step, int count) {
  const Zone zone = Zone::named(name);
  const Variable setting("TZ", name);
  int differences = 0;
  for (int i = 0; i < count; ++i) {
    const std::time_t time = (from + i * step).time_since_epoch() / 1s;
    std::tm parts{};
    localtime_r(&time, &parts);
    differences += zone.offset_at(from + i * step).count() != parts.tm_gmtoff ? 1 : 0;
  }
  CHECK_MESSAGE(differences == 0, name);
}

/// Amsterdam since 1996, compiled as `Test/Slim`: a file with no recent changes, only the closing rule.
void compile_slim_zone(const Scratch& folder) {
  const std::string source = folder.write("source",
                                          "Rule EU 1996 max - Mar lastSun 1:00u 1:00 S\n"
                                          "Rule EU 1996 max - Oct lastSun 1:00u 0 -\n"
                                          "Zone Test/Slim 1:00 EU CE%sT\n");
  REQUIRE(std::system(("/usr/sbin/zic -b slim -d " + folder.path().string() + " " + source).c_str()) == 0);
}

}  // namespace

TEST_CASE("every installed zone agrees with the C library, far beyond 2038") {
  int zones = 0;
  std::ifstream table(zoneinfo / "zone1970.tab");
  for (std::string line; std::getline(table, line);) {
    if (line.starts_with('#')) continue;
    std::string name;
    std::istringstream(line) >> name >> name >> name;
    check_against_libc(name, utc("1960-01-01"), 2011h, 600);
    check_against_libc(name, utc("2400-01-01"), 200'003h, 100);
    ++zones;
  }
  CHECK(zones > 300);
}

TEST_CASE("unusual closing rules change at the right hour") {
  // A negative time of day, negative saving, a time past 24:00, half an hour, and rules with no file.
  for (const char* name : {"America/Nuuk", "Europe/Dublin", "Asia/Jerusalem", "Australia/Lord_Howe",
                           "CET-1CEST,M3.5.0,M10.5.0/3", "<+0330>-3:30<+0430>,J79/24,J263/24"}) {
    check_against_libc(name, utc("2040-01-01"), 30min, 366 * 48);
  }
}

TEST_CASE("New York keeps summer time in 2038") {
  CHECK(times_after("0 0 9 1 6 ?", "America/New_York", "2038-01-01", 1) == "2038-06-01 13:00");
}

TEST_CASE("a slim zone file has this year's offsets") {
  const Scratch folder;
  compile_slim_zone(folder);
  const Variable setting("TZDIR", folder.path());
  CHECK(times_after("0 0 9 * * ?", "Test/Slim", "2022-11-30", 1) == "2022-11-30 08:00");
  CHECK(times_after("0 0 9 * * ?", "Test/Slim", "2023-07-01", 1) == "2023-07-01 07:00");
}

TEST_CASE("the local zone follows TZ, under a name that can be stored") {
  CHECK(times_after("0 0 9 * * ?", local_name("Europe/Brussels"), "2026-07-14", 1) == "2026-07-14 07:00");
  CHECK(local_name(":Asia/Tokyo") == "Asia/Tokyo");
  CHECK(local_name("") == "UTC");
  CHECK(local_name("CST-8") == "CST-8");
  CHECK(local_name("UTC+8") == "-08:00");
  CHECK(local_name(zoneinfo / "Asia/Shanghai") == "Asia/Shanghai");
  CHECK(!local_name(":/etc/localtime").empty());
  check_refused(local_name, {{"Mars/Olympus", "TZ 'Mars/Olympus': no such time zone"}});
}

TEST_CASE("a local zone that is a plain file is known by its contents") {
  const Scratch folder;
  CHECK(local_name(folder.write("copy", read_file(zoneinfo / "Asia/Shanghai"))) == "Asia/Shanghai");
  compile_slim_zone(folder);
  CHECK(local_name(folder / "Test/Slim") == "CET-1CEST,M3.5.0,M10.5.0/3");

  const std::string whole = read_file(zoneinfo / "Europe/Berlin");
  for (const std::size_t size : {std::size_t{0}, std::size_t{4}, std::size_t{50}, whole.size() / 2}) {
    check_refused(local_name, {{folder.write("cut", whole.substr(0, size)), "not a readable zone file"}});
  }
}

TEST_CASE("a host's zone file that is mounted over a container's UTC is not called UTC") {
  const Scratch folder;
  std::filesystem::create_directory(folder / "Etc");
  const std::string mounted = folder.write("Etc/UTC", read_file(zoneinfo / "Asia/Shanghai"));
  std::filesystem::create_symlink(mounted, folder / "UTC");
  std::filesystem::create_symlink(mounted, folder / "localtime");
  const Variable setting("TZDIR", folder.path());
  CHECK(local_name(folder / "localtime") == "+08:00");
}

TEST_CASE("zone names as people spell them") {
  CHECK(Zone::named(" america/new york ").name() == "America/New_York");
  CHECK(Zone::named("ASIA/SHANGHAI").name() == "Asia/Shanghai");
  for (const char* name : {"utc", "Z", "GMT", "Etc/UTC", "+00:00"}) CHECK(Zone::named(name).name() == "UTC");
  for (const char* name : {"+08:00", "+0800", "+8", "UTC+8", "GMT+08:00"}) {
    CHECK(Zone::named(name).name() == "+08:00");
  }
  CHECK(Zone::named("-03:30").offset_at({}) == -210min);
  CHECK(Zone::named("Etc/GMT-8").offset_at({}) == 8h);
}

TEST_CASE("an unknown zone is refused, with a suggestion") {
  check_refused(Zone::named, {{"Asia/Shanghia", "did you mean 'Asia/Shanghai'?"},
                              {"berlin", "did you mean 'Europe/Berlin'?"},
                              {"CST", "write a name such as"},
                              {"", "no such time zone"},
                              {"Asia", "no such time zone"},
                              {"+25:00", "between 0 and 23"},
                              {"CET-1CEST", "not its dates"},
                              {"CET-1CEST,M13.5.0,M10.5.0", "month '13'"},
                              {std::string(300, 'A'), "the limit is 256"}});
}

TEST_CASE("an old name that is not installed is refused, with the current one") {
  const Scratch folder;
  folder.write("Tokyo", read_file(zoneinfo / "Asia/Tokyo"));
  folder.write("tzdata.zi", read_file(zoneinfo / "tzdata.zi"));
  const Variable setting("TZDIR", folder.path());
  check_refused(Zone::named, {{"Asia/Katmandu", "write 'Asia/Kathmandu', or install tzdata-legacy"}});
}

TEST_CASE("a zone name opens no file outside the zone database") {
  const Scratch folder;
  const std::string copy = folder.write("Zone", read_file(zoneinfo / "Asia/Tokyo"));
  for (const std::string& name : {copy, ":" + copy, "Asia/../../../.." + copy, std::string("localtime")}) {
    CHECK_THROWS_AS(Zone::named(name), InvalidInput);
  }
}

TEST_CASE("a zone's saved rules give the same offsets on any machine") {
  const Zone berlin = Zone::named("Europe/Berlin");
  CHECK(&Zone::restore(berlin.name(), berlin.saved()).rules() == &berlin.rules());
  const Zone copy = Zone::restore("Test/Copy", berlin.saved());
  for (Instant time = utc("1890-01-01"); time < utc("2100-01-01"); time += 1000h) {
    REQUIRE(format_local(time, copy) == format_local(time, berlin));
  }
  CHECK(Zone::named("+08:00").saved() == "");
  CHECK_THROWS_AS(Zone::restore("Test/Copy", "CET-1\nnonsense"), InvalidInput);
}
