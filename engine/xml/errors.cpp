#include <detent/xml.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace detent::xml {
namespace {

/// Remarks quote the file, which may hold anything. A long one loses its middle, since the cure comes last.
std::string printable_line(std::string text) {
  constexpr std::size_t kept_at_each_end = 250;
  const auto character_start = [&](std::size_t at) {
    while (at > 0 && (text[at] & 0xC0) == 0x80) --at;
    return at;
  };
  if (text.size() > 2 * kept_at_each_end) {
    const std::size_t from = character_start(kept_at_each_end);
    text.replace(from, character_start(text.size() - kept_at_each_end) - from, "...");
  }
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return text;
}

}  // namespace

std::vector<std::string> format_remarks(const std::string& file, std::vector<Remark> remarks) {
  std::ranges::stable_sort(remarks, {}, &Remark::line);
  std::vector<std::string> lines;
  lines.reserve(remarks.size());
  for (Remark& remark : remarks) {
    lines.push_back(fmt::format("{}:{}: {}", file, remark.line, printable_line(std::move(remark.text))));
  }
  return lines;
}

void Errors::add(int line, std::string cause) {
  if (errors_.size() == limits::reported_errors) {
    throw InvalidInput(fmt::format("{}\n{}:{}: stopped after {} errors", report(), file_, line, count()));
  }
  errors_.push_back({line, std::move(cause)});
}

void Errors::fail(int line, std::string cause) {
  add(line, std::move(cause));
  throw InvalidInput(report());
}

void Errors::throw_if_any() const {
  if (!errors_.empty()) throw InvalidInput(report());
}

std::string Errors::report() const { return fmt::to_string(fmt::join(format_remarks(file_, errors_), "\n")); }

}  // namespace detent::xml
