#pragma once

#include <detent/definitions.hpp>

namespace detent::store {

/// A JSON object, or nothing for no parameters.
std::string encode_params(const Params& params);
/// Adds to `params`, overriding. Throws InvalidInput, naming `column`.
void decode_params(std::string_view column, std::string_view text, Params& params);

/// The JSON object `text`, with `params` over it.
std::string overlay_params(std::string_view text, const Params& params);

/// `validate_params_for`, of the JSON object `text`.
void validate_encoded_params(const Task& task, std::string_view text);

/// Any bytes as text, and back.
std::string encode_bytes(std::string_view bytes);
std::string decode_bytes(std::string_view text);

}  // namespace detent::store
