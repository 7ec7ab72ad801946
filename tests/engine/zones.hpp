#pragma once

#include <fmt/format.h>

#include "rig.hpp"

namespace detent::test {

/// One machine's tzdata, which has the zone Test/Town.
class Tzdata {
 public:
  /// `rule` is a POSIX rule, so `TST1` is an hour behind UTC, and puts 09:00 at 10:00 UTC.
  explicit Tzdata(std::string_view rule = "TST0", std::string_view release = "") {
    if (const char* folder = std::getenv("TZDIR")) former_folder_ = folder;
    std::filesystem::create_directory(folder_ / "Test");
    install(rule, release);
    use();
  }
  ~Tzdata() { setenv("TZDIR", former_folder_.c_str(), 1); }

  void use() const { setenv("TZDIR", folder_.path().c_str(), 1); }

  /// Writes a TZif file with no transitions: one type, and the rule.
  void install(std::string_view rule, std::string_view release = "") const {
    const auto number = [](std::int64_t value) {
      std::string bytes;
      for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(value >> shift);
      return bytes;
    };
    const auto offset = Zone::named(rule).offset_at(utc("1899-01-01"));
    const std::string block = "TZif2" + std::string(31, '\0') + number(1) + number(4) +
                              number(offset.count()) + std::string("\0\0TST\0", 6);
    replace_file(fmt::format("{0}{0}\n{1}\n", block, rule));
    folder_.write("tzdata.zi", fmt::format("# version {}\n", release));
  }
  void replace_file(const std::string& bytes) const {
    std::filesystem::rename(folder_.write("new", bytes), folder_ / "Test/Town");
  }

 private:
  Scratch folder_;
  std::string former_folder_;
};

/// Sets the machine's zone while it lives. Change it only while no scheduler is running.
class MachineZone {
 public:
  explicit MachineZone(const char* name) {
    if (const char* old = std::getenv("TZ")) old_ = old;
    set(name);
  }
  ~MachineZone() { old_ ? setenv("TZ", old_->c_str(), 1) : unsetenv("TZ"); }
  void set(const char* name) { setenv("TZ", name, 1); }

 private:
  std::optional<std::string> old_;
};

}  // namespace detent::test
