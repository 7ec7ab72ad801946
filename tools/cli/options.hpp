#pragma once

#include "cli/command.hpp"

#include <detent/control.hpp>

#include <filesystem>

// Options that several commands share.

namespace detent::cli {

/// `--db`, then `DETENT_DB`, then tasks.db in a folder.
class DatabaseOption {
 public:
  void declare(Syntax& syntax, const std::string& otherwise = "./tasks.db");
  bool is_given() const { return !given().empty(); }
  std::string location(const std::filesystem::path& folder = {}) const;
  /// Whether it names a file that is not there.
  bool is_missing() const;
  /// A migration, if a change calls for one, reports on standard error.
  Control open(Control::IfMissing if_missing = Control::IfMissing::refuse) const;

 private:
  std::string given() const;
  std::string option_;
};

/// A command that works on a store.
class StoreCommand : public Command {
 public:
  void declare(Syntax& syntax) final;
  Exit execute() override;

 protected:
  virtual void declare_own(Syntax& syntax) = 0;
  virtual Exit execute_on(Control& store) = 0;
  /// Adds `--zone`, for a command that shows times.
  void declare_zone(Syntax& syntax);
  Zone zone() const { return zone_ ? *zone_ : Zone::local(); }

  DatabaseOption database_;
  bool json_ = false;

 private:
  std::optional<Zone> zone_;
};

/// `NAME`, and what tells a trigger from a task and one service from another.
class Selection {
 public:
  void declare(Syntax& syntax, const std::string& help, Syntax::Times times);
  bool has_name() const { return !name_.empty(); }
  bool is_empty() const { return name_.empty() && service_.empty(); }
  /// Not yet looked up. It is everything, if nothing was given.
  Target target() const;
  /// With its service and kind filled in. Throws NotFound.
  Target resolve(const Control& store) const;

 private:
  std::string name_;
  std::string service_;
  bool task_ = false;
  bool trigger_ = false;
};

/// `--limit` and `--all`. A table shows one page unless told otherwise, and JSON shows everything.
class Paging {
 public:
  explicit Paging(std::int64_t page) : page_(page) {}
  void declare(Syntax& syntax);
  std::int64_t limit(bool json) const;
  bool all() const { return all_; }

  /// Shows up to the limit, fetching a bounded number at a time, and returns whether there were more.
  /// `fetch` is given a count and the cursor of the last row so far.
  template <class Fetch, class Show>
  bool each(bool json, Fetch fetch, Show show) const {
    constexpr std::int64_t batch = 500;
    std::optional<std::int64_t> cursor;
    for (std::int64_t left = limit(json);;) {
      const std::int64_t count = std::min(left, batch) + 1;
      const auto rows = fetch(count, cursor);
      for (const auto& row : rows) {
        if (left-- == 0) return true;
        show(row);
      }
      if (std::ssize(rows) < count) return false;
      cursor = rows.back().cursor;
    }
  }

 private:
  std::int64_t page_;
  std::optional<std::int64_t> limit_;
  bool all_ = false;
};

void declare_json(Syntax& syntax, bool& json);
void declare_zone(Syntax& syntax, const std::string& help, std::optional<Zone>& zone);
void declare_misfire_limits(Syntax& syntax, MisfireLimits& limits);

/// Each use of the option adds the words of a comma-separated list.
void declare_list(Syntax& syntax, const std::string& name, const std::string& placeholder,
                  const std::string& help, std::function<void(std::string_view word)> add);

using detent::parse_time;
/// For the value of `option`, which its refusal names.
Instant parse_time(const std::string& option, std::string_view text, const Zone& zone, Instant now);

/// The same, where a bare duration can only mean the past.
Instant parse_past_time(const std::string& option, std::string_view text, const Zone& zone, Instant now);

/// `--from` and `--to`.
class Period {
 public:
  void declare(Syntax& syntax);
  /// Throws InvalidInput unless the first is earlier.
  std::pair<Instant, Instant> read(const Zone& zone, Instant now) const;

 private:
  std::string from_;
  std::string to_;
};

/// The service and the name of something that may not exist yet. The service is empty if neither gives one.
Target new_name(const std::string& path, const std::string& service);

}  // namespace detent::cli
