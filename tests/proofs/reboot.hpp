#pragma once

#include <filesystem>
#include <fstream>

namespace detent::test {

/// Leaves the nodes' journals in `folder` as a power cut would. They are never synced, so they are either
/// lost, or there with an earlier boot's id at their head and none of their entries.
inline void age_journals(const std::filesystem::path& folder, bool are_lost) {
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    if (!file.path().filename().string().contains("node-")) continue;
    if (are_lost) {
      std::filesystem::remove(file);
      continue;
    }
    constexpr std::uintmax_t header = 24;
    const std::uintmax_t size = std::filesystem::file_size(file);
    std::fstream(file.path(), std::ios::in | std::ios::out | std::ios::binary) << "old boot";
    std::filesystem::resize_file(file, header);
    std::filesystem::resize_file(file, size);
  }
}

}  // namespace detent::test
