#include "cli/plugins.hpp"

#include <detent/error.hpp>

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

namespace detent::cli {

Plugin load_plugins(const std::vector<std::string>& files) {
  Plugin all;
  for (const auto& file : files) {
    // Given a bare name, dlopen would search the system's folders and not this one.
    void* library = dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw InvalidInput(fmt::format("--plugin: {}", dlerror()));
    const auto offer = reinterpret_cast<decltype(&detent_plugin)>(dlsym(library, "detent_plugin"));
    if (offer == nullptr) throw InvalidInput(fmt::format("--plugin: {} does not define detent_plugin", file));

    Plugin plugin;
    offer(plugin);
    all.classes.merge(plugin.classes);
    if (!plugin.classes.empty()) {
      throw InvalidInput(fmt::format("--plugin: {} offers the class '{}', which an earlier plugin has", file,
                                     plugin.classes.begin()->first));
    }
  }
  return all;
}

}  // namespace detent::cli
