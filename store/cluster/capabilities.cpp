#include "capabilities.hpp"

#include <fmt/format.h>
#include <detent/text.hpp>

#include <filesystem>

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
  for (const ServiceRow& service : ServiceRow::with_files(transaction)) {
    placement.lineages.emplace(service.name, service.lineage());
    placement.files.emplace(service.name, service.file);
  }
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

std::string Capabilities::folder_of(const Task& task, const Placement& placement) const {
  const auto own_file = files.find(task.service);
  const auto applied = placement.files.find(task.service);
  if (!folders || own_file == files.end() || applied == placement.files.end() ||
      own_file->second.path == applied->second || !folders->contains(task.service))
    return task.dir;
  const auto& own = folders->at(task.service);
  const auto found = own.find(task.name);
  if (found == own.end()) return task.dir;
  const auto from = [](const std::filesystem::path& file, const std::filesystem::path& folder) {
    return folder.lexically_relative(file.parent_path());
  };
  const auto relative = from(applied->second, task.dir);
  return !relative.empty() && relative == from(own_file->second.path, found->second) ? found->second
                                                                                     : task.dir;
}

std::string Capabilities::encode() const {
  Params all;
  for (const std::string& name : classes) all["class " + name];
  for (const auto& [service, file] : files) all["service " + service] = encode_file(file);
  for (const std::string& name : hosts) all["host " + name];
  for (const Id task : lacks_secrets_of) all[fmt::format("lacks {}", task)];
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
    if (entry.starts_with("lacks ")) capabilities.lacks_secrets_of.insert(std::stoll(name));
    if (entry.starts_with("host ")) capabilities.hosts.insert(name);
    if (entry.starts_with("problem ")) capabilities.problems.emplace(name, value);
  }
  return capabilities;
}

}  // namespace detent::store
