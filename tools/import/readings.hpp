#pragma once

#include "import.hpp"
#include "plan.hpp"

namespace detent::import {

/// As a sentence names it.
std::string_view label_of(Cron cron);

/// Which cron's reading of a crontab is taken, and the notes that say so where the crons differ.
class Readings {
 public:
  /// What a cron makes of something, as the rest of a sentence about it; empty if that cron refuses it.
  using Reading = std::function<std::string(Cron)>;

  Readings(Cron taken, Plan& plan) : taken_(taken), plan_(plan) {}

  Cron taken() const { return taken_; }

  /// If some cron reads `subject` otherwise than it is taken, says how each does.
  void compare(int line, std::string_view subject, const Reading& reading) const;

 private:
  Cron taken_;
  Plan& plan_;
};

}  // namespace detent::import
