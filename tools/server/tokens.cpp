#include "server/tokens.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <detent/text.hpp>
#include <fstream>
#include <iomanip>
#include <sstream>

namespace detent::server {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t most_file_bytes = 1 << 20;

/// Takes as long wherever the first difference is.
bool same_token(std::string_view given, std::string_view known) {
  std::size_t difference = given.size() ^ known.size();
  for (std::size_t i = 0; i < given.size(); ++i) {
    difference |= static_cast<unsigned char>(given[i] ^ known[i % known.size()]);
  }
  return difference == 0;
}

Error token_file_error(const fs::path& file) {
  return Error{fmt::format("cannot keep a token in {}: {}; or set DETENT_TOKEN", file.string(),
                           std::generic_category().message(errno))};
}

/// The file appears whole or not at all, and of nodes that start together the first wins.
void create_token_file(const fs::path& file) {
  std::array<unsigned char, 24> random{};
  if (getentropy(random.data(), random.size()) != 0) throw token_file_error(file);
  const std::string line = fmt::format("{:02x}\n", fmt::join(random, ""));

  std::string draft = file.string() + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) throw token_file_error(file);
  const bool made = write(descriptor, line.data(), line.size()) == std::ssize(line) &&
                    fsync(descriptor) == 0 && (link(draft.c_str(), file.c_str()) == 0 || errno == EEXIST);
  const Error error = token_file_error(file);
  close(descriptor);
  unlink(draft.c_str());
  if (!made) throw Error(error);
}

}  // namespace

std::string stored_token(const fs::path& file) {
  if (!fs::exists(file)) create_token_file(file);
  if ((fs::status(file).permissions() & (fs::perms::group_all | fs::perms::others_all)) != fs::perms::none) {
    throw InvalidInput(fmt::format("{0} is open to other users; run: chmod 600 {0}", file.string()));
  }
  std::ifstream in(file);
  if (!in) throw token_file_error(file);
  std::string token;
  if (!(in >> token))
    throw InvalidInput(fmt::format("{} is empty; delete it to get a new token", file.string()));
  return token;
}

Tokens::Tokens(std::string admin, fs::path file, LogSink log)
    : file_(std::move(file)), log_(std::move(log)), entries_{{std::move(admin), {"admin", true}}} {
  if (!file_.empty()) read_file();
}

void Tokens::read_file() {
  std::error_code ignored;
  version_ = fs::last_write_time(file_, ignored);
  // The size of anything but a regular file, which might never end, is the largest number.
  if (fs::exists(file_, ignored) && fs::file_size(file_, ignored) > most_file_bytes) {
    throw InvalidInput(
        fmt::format("{}: this is not a file of at most {} MiB", file_.string(), most_file_bytes >> 20));
  }
  std::ifstream in(file_);
  if (!in) throw InvalidInput(fmt::format("{}: {}", file_.string(), std::generic_category().message(errno)));

  std::vector entries{entries_.front()};
  std::string line;
  for (int number = 1; std::getline(in, line); ++number) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    // No message quotes the line, since any word of a wrong one may be the token.
    const auto require = [&](bool holds, std::string_view cause) {
      if (!holds) throw InvalidInput(fmt::format("{}:{}: {}", file_.string(), number, cause));
    };
    Entry entry;
    std::string access;
    std::string rest;
    std::istringstream(line) >> entry.grant.name >> access >> std::quoted(entry.grant.service) >>
        entry.token >> rest;
    access = lower(access);
    require(!entry.token.empty() && !entry.grant.service.empty() && (rest.empty() || rest.starts_with('#')),
            "write four words: NAME read|write SERVICE|* TOKEN");
    require(access == "read" || access == "write", "the second word must be 'read' or 'write'");
    require(entry.token.size() >= 16, "a token needs 16 characters or more; try: openssl rand -hex 24");
    require(std::ranges::count(entries, entry.token, &Entry::token) == 0, "this token is in use already");
    entry.grant.writes = access == "write";
    if (entry.grant.service == "*") entry.grant.service.clear();
    entries.push_back(std::move(entry));
  }
  if (in.bad()) throw InvalidInput(fmt::format("{}: this is not a file that can be read", file_.string()));
  entries_ = std::move(entries);
}

std::optional<Grant> Tokens::find(std::string_view token) {
  std::error_code ignored;
  if (!file_.empty() && fs::last_write_time(file_, ignored) != version_) {
    try {
      read_file();
    } catch (const InvalidInput& error) {
      log_(LogLevel::error, fmt::format("{}; the tokens stay as they were", error.what()));
    }
  }
  const auto found =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return same_token(token, entry.token); });
  return found == entries_.end() ? std::nullopt : std::optional(found->grant);
}

}  // namespace detent::server
