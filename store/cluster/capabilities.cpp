#include "capabilities.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

#include "store/model/encoding.hpp"

namespace detent::store {
namespace {

bool is_loopback(std::string_view host) {
  return host == "localhost" || host == "::1" || host.starts_with("127.");
}

std::string encode_file(const HeldFile& file) {
  return encode_params({{"path", file.path},
                        {"version", std::to_string(file.version)},
                        {"lineage", std::to_string(file.lineage)},
                        {"zone", file.zone}});
}

HeldFile decode_file(std::string_view text) {
  Params all{{"version", "0"}, {"lineage", "0"}};
  decode_params("capabilities", text, all);
  return {all["path"], std::stoll(all["version"]), std::stoll(all["lineage"]), all["zone"]};
}

}  // namespace

Placement Placement::read(Transaction& transaction) {
  Placement placement{.one_machine = !transaction.session().database.liveness().has_leases()};
  for (const ServiceRow& service : ServiceRow::with_files(transaction))
    placement.lineages.emplace(service.name, service.lineage());
  return placement;
}

std::string Capabilities::unmet_need(const TaskRow& row, const Placement& placement) const {
  if (everything) return "";
  const Task& task = row.task;
  const auto lineage = placement.lineages.find(task.service);
  const bool has_file = lineage != placement.lineages.end();
  const bool serves = !has_file || store::serves(files, lineage->second);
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
  for (const auto& [service, file] : files) all["service " + service] = encode_file(file);
  for (const std::string& name : hosts) all["host " + name];
  for (const auto& [problem, service] : problems) all["problem " + problem] = service;
  if (http) all["http"];
  if (everything) all["everything"];
  return encode_params(all);
}

Capabilities Capabilities::decode(std::string_view text) {
  Params all;
  decode_params("capabilities", text, all);
  Capabilities capabilities{.http = all.contains("http"), .everything = all.contains("everything")};
  for (const auto& [entry, value] : all) {
    const std::string name = entry.substr(entry.find(' ') + 1);
    if (entry.starts_with("class ")) capabilities.classes.insert(name);
    if (entry.starts_with("service ")) capabilities.files.emplace(name, decode_file(value));
    if (entry.starts_with("host ")) capabilities.hosts.insert(name);
    if (entry.starts_with("problem ")) capabilities.problems.emplace(name, value);
  }
  return capabilities;
}

}  // namespace detent::store
