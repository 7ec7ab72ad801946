#include "address.hpp"

#include <libpq-fe.h>
#include <detent/error.hpp>

#include <map>
#include <memory>
#include <utility>

namespace detent::store::postgres {
namespace {

using Parts = std::map<std::string, std::string>;

/// A password with a bare `@`, `/` or `?` in it spills into other parts, which error messages would show.
bool has_spilt(Parts parts) {
  return parts["user"].contains('?') || parts["password"].contains("password=") ||
         parts["host"].find('@', 1) != std::string::npos ||
         parts["port"].find_first_not_of("0123456789,") != std::string::npos || parts["dbname"].contains('@');
}

Parts parse(const std::string& url) {
  // libpq's reason for a refusal quotes the URL, so it is not asked for.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  Parts parts;
  for (const PQconninfoOption* one = options.get(); one != nullptr && one->keyword != nullptr; ++one) {
    if (one->val != nullptr) parts[one->keyword] = one->val;
  }
  if (!options || has_spilt(parts)) {
    throw InvalidInput(
        "the database's URL is not of the form postgresql://user:password@host:port/database?option=value, "
        "with options that libpq knows; in a password, write @ as %40, / as %2F, & as %26 and % as %25");
  }
  return parts;
}

}  // namespace

Address::Address(std::string_view given) {
  std::string_view rest = given;
  const auto take = [&](std::size_t size) {
    const std::string_view part = rest.substr(0, size);
    rest.remove_prefix(part.size());
    return part;
  };
  shown = take(rest.find("://") + 3);
  if (const auto end = rest.find_first_of("@/"); end != std::string_view::npos && rest[end] == '@') {
    const std::string_view user = take(end);
    shown += user.substr(0, user.find(':'));
  }
  shown += take(rest.find('?'));
  url = given.substr(0, given.size() - rest.size());

  char url_separator = '?';
  char shown_separator = '?';
  for (take(1); !rest.empty(); take(1)) {
    const std::string parameter(take(rest.find('&')));
    constexpr std::string_view names_schema = "schema=";
    if (parameter.starts_with(names_schema)) {
      // libpq decodes it, as it would any text.
      schema = parse("postgresql:///?options=" + parameter.substr(names_schema.size()))["options"];
      if (schema.empty()) throw InvalidInput("the database's URL has an empty schema=");
    } else {
      url += std::exchange(url_separator, '&') + parameter;
      const Parts parts = parse("postgresql:///?" + parameter);
      if (parts.contains("password") || parts.contains("sslpassword")) continue;
    }
    shown += std::exchange(shown_separator, '&') + parameter;
  }
  parse(url);
}

}  // namespace detent::store::postgres
