#pragma once

#include <array>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace detent::import {

/// The program that ran a crontab. With `any`, each thing that they differ on is read as a cron that gives it
/// a meaning reads it, and a file with seconds or years as supercronic does.
enum class Cron { any, debian, cronie, busybox, supercronic };

inline constexpr std::array<std::pair<std::string_view, Cron>, 4> cron_names{
    {{"debian", Cron::debian},
     {"cronie", Cron::cronie},
     {"busybox", Cron::busybox},
     {"supercronic", Cron::supercronic}}};

struct Options {
  bool system = false;  ///< The crontab has a user column, as /etc/crontab does.
  Cron cron = Cron::any;
  std::string service;  ///< The service that the result declares, unless empty.
};

struct Result {
  std::string xml;                 ///< A whole tasks.xml, in UTF-8.
  std::vector<std::string> notes;  ///< `file:line: what was not carried over`, in the order of the lines.
};

/// Converts Quartz's job-scheduling-data XML (Java or .NET) or a crontab. The file may be a pipe.
/// Throws InvalidInput with a `file:line: cause` line for each error.
Result convert(const std::filesystem::path& file, const Options& options);

/// The same for a stream. Errors and notes call it `name`.
Result convert(std::istream& source, const std::string& name, const Options& options);

}  // namespace detent::import
