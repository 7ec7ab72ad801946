#pragma once

#include <detent/job.hpp>

#include <concepts>
#include <map>
#include <string>

namespace detent {

/// The classes that a plugin offers, by the names that tasks use.
struct Plugin {
  std::map<std::string, JobFactory> classes;

  template <std::derived_from<Job> Class>
  void add(const std::string& name) {
    classes[name] = [] { return std::make_unique<Class>(); };
  }
};

}  // namespace detent

/// A shared library defines this, and `detent run --plugin` calls it once.
extern "C" void detent_plugin(detent::Plugin& plugin);
