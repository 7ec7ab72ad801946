#include "encoding.hpp"

#include <fmt/format.h>
#include <detent/error.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

namespace detent::store {

using nlohmann::json;

std::string encode_params(const Params& params) { return params.empty() ? "" : json(params).dump(); }

void decode_params(std::string_view column, std::string_view text, Params& params) {
  if (text.empty()) return;
  const json object = json::parse(text, nullptr, false);
  if (!object.is_object() || !std::ranges::all_of(object, &json::is_primitive)) {
    throw InvalidInput(fmt::format(R"({} must be a JSON object such as {{"name": "value"}})", column));
  }
  for (const auto& [name, value] : object.items()) {
    params[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
}

std::string overlay_params(std::string_view text, const Params& params) {
  Params all;
  decode_params("params", text, all);
  for (const auto& [name, value] : params) all[name] = value;
  return encode_params(all);
}

void validate_encoded_params(const Task& task, std::string_view text) {
  if (task.command.empty() || text.empty()) return;
  Params params;
  decode_params("params", text, params);
  validate_params_for(task, params);
}

// Percent-encoding, so that the usual state, which is text, stays readable in SQL.
std::string encode_bytes(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte == '%' || byte == 0 || byte >= 0x80) {
      text += fmt::format("%{:02X}", byte);
    } else {
      text += static_cast<char>(byte);
    }
  }
  return text;
}

std::string decode_bytes(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%' && at + 2 < text.size()) {
      std::from_chars(text.data() + at + 1, text.data() + at + 3, byte, 16);
      at += 2;
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace detent::store
