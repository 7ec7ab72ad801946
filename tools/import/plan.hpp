#pragma once

#include <detent/definitions.hpp>
#include <detent/xml.hpp>

#include <unordered_map>

namespace detent::import {

struct Timer {
  Trigger trigger;
  // Kept as text: a time with no offset is in the zone of the machine that will run it, not of this one.
  std::string start;
  std::string end;
};

/// What a source file becomes. Notes say what the source's own scheduler does and Detent will not; errors
/// are what that scheduler would refuse too.
struct Plan {
  explicit Plan(const std::string& file) : errors(file) {}

  void note(int line, std::string text) { notes.push_back({line, std::move(text)}); }
  /// Each checks the definition, so that the result is sure to load.
  void add(Task task, int line);
  void add(Timer timer, int line);

  std::vector<Task> tasks;
  std::vector<Timer> timers;
  std::vector<xml::Remark> notes;
  xml::Errors errors;

 private:
  void spend(std::size_t bytes, int line);

  std::size_t bytes_ = 0;
};

/// Hands out valid names, each once.
class UniqueNames {
 public:
  /// `wanted` if it is free, and otherwise `wanted-2`, `wanted-3` and so on.
  std::string take(std::string wanted);

 private:
  std::unordered_map<std::string, int> uses_;
};

std::string write_tasks_xml(const Plan& plan, const std::string& service);

}  // namespace detent::import
