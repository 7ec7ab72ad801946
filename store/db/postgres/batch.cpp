#include "batch.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <detent/error.hpp>

#include <algorithm>
#include <cstring>
#include <ranges>

namespace detent::store::postgres {
namespace {

/// A shorter range does not repay a statement of its own.
constexpr std::size_t shortest_range = 64;

/// Fills a string of the right size with big-endian fields.
class Packer {
 public:
  explicit Packer(std::size_t size) : bytes_(size, '\0') {}

  static std::size_t size_of(const Value& value) {
    return 4 + (value.is_null() || value.is_text() ? value.text().size() : 8);
  }

  void text(std::string_view text) { raw(text.data(), text.size()); }
  void int16(std::size_t number) { fixed(htobe16(static_cast<std::uint16_t>(number))); }
  void int32(std::size_t number) { fixed(htobe32(static_cast<std::uint32_t>(number))); }
  /// Its length, then its bytes.
  void field(const Value& value) {
    if (value.is_null()) return int32(UINT32_MAX);
    int32(size_of(value) - 4);
    value.is_text() ? text(value.text()) : fixed(htobe64(static_cast<std::uint64_t>(value.integer())));
  }
  std::string done() && { return std::move(bytes_); }

 private:
  void fixed(auto number) { raw(&number, sizeof number); }
  void raw(const void* data, std::size_t size) {
    std::memcpy(bytes_.data() + used_, data, size);
    used_ += size;
  }

  std::string bytes_;
  std::size_t used_ = 0;
};

template <class Number>
Number unpack(std::string_view bytes) {
  Number number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

bool continues_range(const Batch& batch, std::size_t row) {
  if (batch.at(row, 0).integer() != batch.at(row - 1, 0).integer() + 1) return false;
  for (std::size_t column = 1; column < batch.width; ++column) {
    const Value& above = batch.at(row - 1, column);
    const Value& value = batch.at(row, column);
    if (value.is_null() != above.is_null() || value.text() != above.text()) return false;
  }
  return true;
}

}  // namespace

Parameter Parameter::of(const Value& value) {
  if (value.is_null()) return {};
  Packer packer(Packer::size_of(value));
  packer.field(value);
  return {value.is_text() ? Type::text : Type::int8, std::move(packer).done().erase(0, 4)};
}

Value decode(Type type, std::string_view bytes) {
  switch (type) {
    case Type::int8:
      return static_cast<std::int64_t>(be64toh(unpack<std::uint64_t>(bytes)));
    case Type::int4:
      return static_cast<std::int32_t>(be32toh(unpack<std::uint32_t>(bytes)));
    case Type::boolean:
      return bytes.front() != 0;
    case Type::text:
    case Type::name:
      return bytes;
    default:
      throw StoreError(
          fmt::format("the database is damaged (a column has type {})", static_cast<unsigned>(type)));
  }
}

Parameter Batch::column(std::size_t index) const {
  std::size_t bytes = 20;
  const Value* sample = nullptr;
  for (std::size_t row = 0; row < size(); ++row) {
    bytes += Packer::size_of(at(row, index));
    if (!at(row, index).is_null()) sample = &at(row, index);
  }
  if (sample == nullptr) return {};
  Packer packer(bytes);
  packer.int32(1);  // Dimensions.
  packer.int32(0);  // Flags: the server finds the NULLs for itself.
  packer.int32(static_cast<std::size_t>(sample->is_text() ? Type::text : Type::int8));
  packer.int32(size());
  packer.int32(1);  // The first subscript.
  for (std::size_t row = 0; row < size(); ++row) packer.field(at(row, index));
  return {sample->is_text() ? Type::text_array : Type::int8_array, std::move(packer).done()};
}

std::vector<std::size_t> Batch::filled_columns() const {
  std::vector<std::size_t> filled;
  for (std::size_t column = 0; column < width; ++column) {
    if (!std::ranges::all_of(cells.subspan(column) | std::views::stride(width), &Value::is_null))
      filled.push_back(column);
  }
  return filled;
}

std::generator<std::string> Batch::copy_data(std::span<const std::size_t> columns) const {
  constexpr std::size_t rows_in_a_piece = 256;
  co_yield std::string("PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19);
  for (const auto rows : cells | std::views::chunk(rows_in_a_piece * width)) {
    const Batch piece{rows, width};
    std::size_t bytes = 2 * piece.size();
    for (std::size_t row = 0; row < piece.size(); ++row) {
      for (const std::size_t column : columns) bytes += Packer::size_of(piece.at(row, column));
    }
    Packer packer(bytes);
    for (std::size_t row = 0; row < piece.size(); ++row) {
      packer.int16(columns.size());
      for (const std::size_t column : columns) packer.field(piece.at(row, column));
    }
    co_yield std::move(packer).done();
  }
  co_yield "\377\377";
}

std::vector<Value> Batch::take_ranges(const std::function<void(const Batch&)>& on_range) const {
  std::vector<Value> others;
  for (std::size_t first = 0, end = 1; first < size(); first = end++) {
    while (end < size() && continues_range(*this, end)) ++end;
    const Values rows = cells.subspan(first * width, (end - first) * width);
    if (end - first >= shortest_range) {
      on_range({rows, width});
    } else {
      others.append_range(rows);
    }
  }
  return others;
}

}  // namespace detent::store::postgres
