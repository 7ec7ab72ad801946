#include "import.hpp"

#include <fmt/format.h>

#include <array>
#include <sstream>

#include "crontab.hpp"
#include "quartz.hpp"

namespace detent::import {
namespace {

constexpr std::size_t most_source_bytes = 128 << 20;

/// The whole source, since a pipe cannot be read again once its format is known.
std::string read_source(std::istream& input, xml::Errors& errors) {
  std::string text;
  std::array<char, 1 << 16> block{};
  while (input.read(block.data(), block.size()).gcount() > 0) {
    const auto count = static_cast<std::size_t>(input.gcount());
    if (text.size() + count > most_source_bytes) {
      errors.fail(1, fmt::format("over the limit of {} MiB for the file", most_source_bytes >> 20));
    }
    text.append(block.data(), count);
  }
  if (input.bad()) errors.fail(1, "the file could not be read to its end");
  // Most likely the command that should have written it failed.
  if (text.empty()) errors.fail(1, "the file is empty");
  return text;
}

/// No line of a crontab starts with `<`. The other bytes are those of a byte-order mark and of UTF-16.
bool is_xml(std::string_view text) {
  using namespace std::string_view_literals;
  const auto first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF\xFE\xFF\0"sv);
  return first != text.npos && text[first] == '<';
}

}  // namespace

Result convert(const std::filesystem::path& file, const Options& options) {
  std::ifstream source = xml::open_input(file, most_source_bytes);
  return convert(source, file, options);
}

Result convert(std::istream& source, const std::string& name, const Options& options) {
  if (!options.service.empty()) validate_name("service", options.service);
  Plan plan(name);
  std::string text = read_source(source, plan.errors);
  if (is_xml(text)) {
    std::istringstream input(std::move(text));
    read_quartz(input, plan);
  } else {
    read_crontab(text, options, plan);
  }
  plan.errors.throw_if_any();
  if (plan.tasks.empty()) plan.note(1, "the file defines no jobs");
  return {write_tasks_xml(plan, options.service), xml::format_remarks(name, std::move(plan.notes))};
}

}  // namespace detent::import
