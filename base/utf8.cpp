#include "utf8.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace detent {
namespace {

bool is_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](unsigned char byte) { return byte != 0 && byte < 0x80; });
}

}  // namespace

std::string as_text(std::string_view bytes) {
  using nlohmann::json;
  std::string text(bytes);
  if (is_ascii(text)) return text;
  std::ranges::replace(text, '\0', '\xff');
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

bool is_text(std::string_view bytes) { return is_ascii(bytes) || as_text(bytes) == bytes; }

}  // namespace detent
