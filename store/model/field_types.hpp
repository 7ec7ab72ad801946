#pragma once

#include <detent/fields.hpp>
#include <detent/text.hpp>

#include <limits>

#include "fingerprint.hpp"
#include "require.hpp"

// The types in the tables of fields. Each has `type`, `parse` and `value`, and may have `choices`, a range
// or a `number` that stands for it in fingerprints.

namespace detent::store::types {

template <FieldType kind = FieldType::text>
struct Text {
  static constexpr FieldType type = kind;
  static std::string_view parse(std::string_view text) { return text; }
  static FieldValue value(const std::string& text) { return text.empty() ? FieldValue() : text; }
};

struct Capitals : Text<> {
  static std::string parse(std::string_view text) { return upper(trim(text)); }
};

struct Flag {
  static constexpr FieldType type = FieldType::flag;
  static bool parse(std::string_view text) {
    const std::string word = lower(trim(text));
    if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
    require(word == "false" || word == "no" || word == "off" || word == "0", "'{}' is neither true nor false",
            text);
    return false;
  }
  static FieldValue value(bool flag) { return flag; }
  static std::int64_t number(bool flag) { return flag ? 1 : 0; }
};

template <int lowest = std::numeric_limits<int>::min(), int highest = std::numeric_limits<int>::max()>
struct Integer {
  static constexpr FieldType type = FieldType::integer;
  static constexpr int least = lowest;
  static constexpr int most = highest;
  static int parse(std::string_view text) { return static_cast<int>(parse_integer(text, least, most)); }
  static FieldValue value(std::optional<int> number) {
    return number ? FieldValue(std::int64_t{*number}) : FieldValue();
  }
};

struct Count {
  static constexpr FieldType type = FieldType::count;
  static int parse(std::string_view text) { return parse_concurrency(text); }
  static FieldValue value(int count) {
    return count == Task::unlimited ? FieldValue(std::string("unlimited")) : FieldValue(std::int64_t{count});
  }
  static std::int64_t number(int count) { return count; }
};

/// An enumeration whose values run from zero to `last`.
template <auto parse_name, auto last>
struct Choice {
  using Enum = decltype(last);
  static constexpr FieldType type = FieldType::choice;
  static Enum parse(std::string_view text) { return parse_name(text); }
  static FieldValue value(Enum choice) { return std::string(to_string(choice)); }
  static std::vector<std::string_view> choices() {
    std::vector<std::string_view> names;
    for (int index = 0; index <= static_cast<int>(last); ++index) names.push_back(to_string(Enum(index)));
    return names;
  }
};

/// A duration for which zero means none.
struct Span {
  static constexpr FieldType type = FieldType::duration;
  static Duration parse(std::string_view text) { return parse_duration(text); }
  static FieldValue value(Duration span) { return span == Duration() ? FieldValue() : format_duration(span); }
  static std::int64_t number(Duration span) { return span.count(); }
};

struct OptionalSpan {
  static constexpr FieldType type = FieldType::duration;
  static std::optional<Duration> parse(std::string_view text) {
    return lower(trim(text)) == "none" ? std::nullopt : std::optional(parse_duration(text));
  }
  static FieldValue value(std::optional<Duration> span) {
    return span ? format_duration(*span) : FieldValue();
  }
  static std::int64_t number(std::optional<Duration> span) { return span.value_or(Duration()).count(); }
};

/// A range of durations, with the members `first` and `most`.
template <class Range>
struct Spans {
  static constexpr FieldType type = FieldType::text;
  static Range parse(std::string_view text) { return Range::parse(text); }
  static FieldValue value(const Range& range) { return range.text(); }
  static void hash(const Range& range, std::string_view label, Digest& digest) {
    if (range.first != Duration()) digest.add(label, range.first.count());
    if (range.most != Duration()) digest.add("..", range.most.count());
  }
};

struct Time {
  static constexpr FieldType type = FieldType::time;
  static FieldValue value(std::optional<Instant> time) { return time ? FieldValue(*time) : FieldValue(); }
  static std::int64_t number(std::optional<Instant> time) {
    return time.value_or(Instant()).time_since_epoch().count();
  }
};

struct Pairs {
  static constexpr FieldType type = FieldType::pairs;
  static Params parse(std::string_view) {
    throw InvalidInput("names and values cannot be given as one text");
  }
  static FieldValue value(const Params& pairs) { return pairs; }
  static void hash(const Params& pairs, std::string_view label, Digest& digest) {
    for (const auto& [name, text] : pairs) digest.add(label, name).add("=", text);
  }
};

struct List {
  static constexpr FieldType type = FieldType::list;
  static std::vector<std::string> parse(std::string_view text) {
    std::vector<std::string> items;
    for (const std::string_view item : split(text, " \t\n\v\f\r")) {
      if (!item.empty()) items.emplace_back(item);
    }
    return items;
  }
  static FieldValue value(const std::vector<std::string>& items) { return items; }
  static void hash(const std::vector<std::string>& items, std::string_view label, Digest& digest) {
    for (const std::string& item : items) digest.add(label, item);
  }
};

/// The member that `path` leads to from a `Definition`, as a `Type`.
template <class Definition, class Type, auto... path>
struct Member {
  static auto& of(auto& definition) { return (definition.*....*path); }

  static void parse(Definition& definition, std::string_view text) {
    if constexpr (Type::type == FieldType::time) {
      const std::string& zone = definition.zone;
      of(definition) = parse_instant(text, zone.empty() ? Zone::local() : Zone::named(zone));
    } else {
      of(definition) = Type::parse(text);
    }
  }

  static void set(Definition& definition, FieldValue&& value) {
    if (std::holds_alternative<std::monostate>(value)) {
      of(definition) = of(Field<Definition>::defaults());
      // NOLINTNEXTLINE(bugprone-branch-clone): discarded branches all look alike.
    } else if constexpr (Type::type == FieldType::pairs || Type::type == FieldType::list) {
      of(definition) = std::get<std::remove_reference_t<decltype(of(definition))>>(std::move(value));
    } else if constexpr (Type::type == FieldType::time) {
      of(definition) = std::get<Instant>(value);
    } else if constexpr (Type::type == FieldType::integer) {
      // Every fire reads one, so only a doubtful one goes through text.
      const auto* number = std::get_if<std::int64_t>(&value);
      const bool fits = number != nullptr && *number >= Type::least && *number <= Type::most;
      of(definition) = fits ? static_cast<int>(*number) : Type::parse(to_text(value));
    } else {
      parse(definition, to_text(value));
    }
  }

  static void hash(const Definition& definition, std::string_view label, Digest& digest) {
    const auto& member = of(definition);
    if constexpr (requires { Type::hash; }) {
      Type::hash(member, label, digest);
    } else if constexpr (requires { Type::number; }) {
      digest.add(label, Type::number(member));
    } else {
      digest.add(label, to_text(Type::value(member)));
    }
  }

  operator FieldAccess<Definition>() const {
    FieldAccess<Definition> access{
        .type = Type::type,
        .get = [](const Definition& definition) { return Type::value(of(definition)); },
        .set = set,
        .parse = parse,
        .equal = [](const Definition& a, const Definition& b) { return of(a) == of(b); },
        .hash = hash};
    if constexpr (Type::type == FieldType::choice) access.choices = Type::choices();
    if constexpr (Type::type == FieldType::integer) {
      access.least = Type::least;
      access.most = Type::most;
    }
    return access;
  }
};

}  // namespace detent::store::types
