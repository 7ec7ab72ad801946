#include "capabilities.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

#include "store/model/encoding.hpp"

namespace detent::store {
namespace {

bool is_loopback(std::string_view host) {
  return host == "localhost" || host == "::1" || host.starts_with("127.");
}

}  // namespace

Placement Placement::read(Transaction& transaction) {
  Placement placement{.one_machine = !transaction.session().database.liveness().has_leases()};
  transaction.db().query("SELECT name FROM detent_services WHERE file IS NOT NULL", {},
                         [&](Values row) { placement.services_with_files.emplace(row[0].text()); });
  return placement;
}

std::string Capabilities::unmet_need(const TaskRow& row, const Placement& placement) const {
  if (everything) return "";
  const Task& task = row.task;
  const bool has_file = placement.services_with_files.contains(task.service);
  const bool serves = !has_file || services.contains(task.service);
  if (const std::string host = lower(trim(task.host)); !host.empty()) {
    const bool declared_here = has_file && row.origin == Origin::declared
                                   ? serves
                                   : placement.one_machine || hosts.contains(lower(row.declared_on));
    if (is_loopback(host) ? !declared_here : !hosts.contains(host))
      return fmt::format("is on host '{}'", task.host);
  }
  if (!task.class_name.empty()) {
    return classes.contains(task.class_name) ? "" : fmt::format("has the class '{}'", task.class_name);
  }
  if (!task.http.urls.empty()) return http ? "" : "runs HTTP tasks";
  return serves ? "" : fmt::format("has loaded the file of service '{}'", task.service);
}

std::string Capabilities::encode() const {
  Params all;
  for (const std::string& name : classes) all["class " + name];
  for (const std::string& name : services) all["service " + name];
  for (const std::string& name : hosts) all["host " + name];
  if (http) all["http"];
  if (everything) all["everything"];
  return encode_params(all);
}

Capabilities Capabilities::decode(std::string_view text) {
  Params all;
  decode_params("capabilities", text, all);
  Capabilities capabilities{.http = all.contains("http"), .everything = all.contains("everything")};
  for (const auto& [entry, unused] : all) {
    const std::string name = entry.substr(entry.find(' ') + 1);
    if (entry.starts_with("class ")) capabilities.classes.insert(name);
    if (entry.starts_with("service ")) capabilities.services.insert(name);
    if (entry.starts_with("host ")) capabilities.hosts.insert(name);
  }
  return capabilities;
}

}  // namespace detent::store
