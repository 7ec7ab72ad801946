#pragma once

#include <set>

#include "store/tables/transaction.hpp"

// Which version of a service's file is in force, and which files may replace it.

namespace detent::store {

/// A hash of what a file declares. It is stored, so it never changes. Zero is none.
using Version = std::int64_t;

/// Neither depends on the file's layout or order.
struct FileVersion {
  Version content = 0;  ///< The same in every folder and zone.
  Version as_read = 0;  ///< What `version_in_store` gives once it has been loaded.
};
FileVersion version_of(const Declaration& declaration);
/// For a service that was loaded before versions were stored.
Version version_in_store(Transaction& transaction, const std::string& service);

/// A row of detent_services.
struct ServiceRow {
  std::string name;
  std::string file;
  std::string load_error;
  std::int64_t revision = 0;
  Version version = 0;
  std::vector<Version> replaced;  ///< Oldest first.
  Params loaded_on;               ///< The file's path on each host.
  std::string zone;               ///< Of the timers that name none. Empty if there are none.
  Params removals;                ///< The latest few, by revision.

  /// With only its name, if there is no row.
  static ServiceRow read(Transaction& transaction, const std::string& name);
  static std::vector<ServiceRow> with_files(Transaction& transaction);
  void save(Transaction& transaction) const;

  /// Its first version. It lasts through edits and renames, and ends when an unrelated file takes the name.
  Version lineage() const { return replaced.empty() ? version : replaced.front(); }
  bool has_replaced(const FileVersion& other) const;
  void note_replaced(Version old);
  void note_loaded_here(const std::string& path);
  bool operator==(const ServiceRow&) const = default;
};

/// A file that a node has read, whether or not it was applied.
struct HeldFile {
  std::string path;
  Version version = 0;
  Version lineage = 0;  ///< Of the service that it entitles the node to serve.
  std::string zone;     ///< The machine's.
};
/// By the service that each names.
using HeldFiles = std::map<std::string, HeldFile, std::less<>>;
bool serves(const HeldFiles& files, Version lineage);

/// Whoever is loading a file.
struct Loader {
  std::string name;
  HeldFiles files;
  std::set<Version> served_by_others;  ///< The lineages that other live nodes serve.
  bool insists = false;                ///< An operator has asked for this very load.
};

struct FileVerdict {
  enum class Kind {
    succeeds,    ///< It is the version in force, or the next one.
    takes_over,  ///< It is unrelated to a version that nobody serves.
    outdated,
    stranger,
  };
  Kind kind = Kind::succeeds;
  std::vector<ServiceRow> former;  ///< The service under its other names. If outdated, the one in force.
};
FileVerdict judge_file(Transaction& transaction, const Declaration& declaration, const FileVersion& version,
                       const ServiceRow& service, const Loader& loader);

/// How a node's file differs from what is in force, and the cure. Nothing, if it does not. `services` are
/// those with files.
std::string file_problem(std::string_view node, std::string_view service, const HeldFile& file,
                         std::span<const ServiceRow> services, Instant now);

/// What one load removed.
struct RemovalNote {
  std::int64_t revision = 0;
  std::string loader;
  std::string text;
};
void note_removal(ServiceRow& service, const RemovalNote& note);
/// The latest few of each service, oldest first.
std::map<std::string, std::vector<RemovalNote>> read_removals(Transaction& transaction);

}  // namespace detent::store
