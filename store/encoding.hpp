#pragma once

#include <detent/definitions.hpp>

namespace detent::store {

/// `bytes` with whatever is not UTF-8 text, NUL included, replaced by U+FFFD.
std::string as_text(std::string_view bytes);
bool is_text(std::string_view bytes);

/// A JSON object, or nothing for no parameters.
std::string encode_params(const Params& params);
/// Adds to `params`, overriding. Throws InvalidInput, naming `column`.
void decode_params(std::string_view column, std::string_view text, Params& params);

/// Any bytes as text, and back.
std::string encode_bytes(std::string_view bytes);
std::string decode_bytes(std::string_view text);

}  // namespace detent::store
