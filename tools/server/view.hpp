#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "server/call.hpp"

namespace detent::server {

/// Turns records into the JSON of one reply, in the request's zone, and keeps credentials out of it: out of
/// definitions and parameters, and out of the messages and output in which a job repeated them.
class View {
 public:
  explicit View(const Call& call) : call_(call), zone_(call.zone()) {}

  Json of(TaskInfo info);
  Json of(TriggerInfo info);
  Json of(Run run);
  /// For what holds no credential.
  template <class Record>
  Json of(const Record& record) {
    if constexpr (requires { report::to_json(record); }) {
      return report::to_json(record);
    } else {
      return report::to_json(record, zone_);
    }
  }

  template <class Record>
  Json of_each(const std::vector<Record>& records) {
    Json array = Json::array();
    for (const Record& record : records) array.push_back(of(record));
    return array;
  }

  Json why(const Target& target);

 private:
  using Credentials = std::vector<std::string>;

  Credentials known_to(Run run);
  const Credentials& of_task(const std::string& service, const std::string& name);
  std::optional<Run> followed_by(const Run& follower) const;

  const Call& call_;
  Zone zone_;
  std::map<std::pair<std::string, std::string>, Credentials> of_tasks_;
};

}  // namespace detent::server
