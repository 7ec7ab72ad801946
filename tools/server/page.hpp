#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "server/call.hpp"

// A record may hold megabytes, so a page is bounded by its bytes as well as by its count.

namespace detent::server {

inline constexpr std::size_t page_bytes = 8 << 20;

struct PageSize {
  std::int64_t limit = 0;
  std::size_t room = page_bytes;  ///< The item that fills it is the last.
  bool has_cursor = true;         ///< Without one, the records must all be read at once.
};

struct Page {
  Json items = Json::array();
  bool has_more = false;
};

/// About the length of its text.
inline std::size_t bytes_of(const Json& json) {
  std::size_t bytes = 8;
  if (json.is_string()) return bytes + json.get_ref<const std::string&>().size();
  if (!json.is_structured()) return bytes;
  for (auto member = json.begin(); member != json.end(); ++member) {
    bytes += (json.is_object() ? member.key().size() : 0) + bytes_of(*member);
  }
  return bytes;
}

/// `read(count)` gives the records after the last that `take` was given, and `take` makes an item of one. The
/// first few records tell how many it is safe to read at a time.
Page read_page(const Call& call, const PageSize& size, auto read, auto take) {
  constexpr std::int64_t first_step = 8;
  constexpr std::int64_t longest_step = 128;
  Page page;
  std::size_t bytes = 0;
  std::size_t largest = 1;
  for (std::int64_t step = size.has_cursor ? first_step : size.limit + 1;;) {
    // One more than fits shows whether there is a next page.
    const std::int64_t count = std::min(step, size.limit + 1 - std::ssize(page.items));
    auto records = read(count);
    for (auto& record : records) {
      page.has_more = std::ssize(page.items) == size.limit || bytes >= size.room;
      if (page.has_more) return page;
      const std::size_t item_bytes = bytes_of(page.items.emplace_back(take(std::move(record))));
      bytes += item_bytes;
      largest = std::max(largest, item_bytes);
    }
    if (std::ssize(records) < count) return page;
    call.stop_if_asked();
    step = std::min(static_cast<std::int64_t>(size.room / largest) + 1, longest_step);
  }
}

}  // namespace detent::server
