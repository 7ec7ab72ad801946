#pragma once

#include <detent/control.hpp>
#include <detent/fields.hpp>

#include <nlohmann/json_fwd.hpp>

// The JSON forms that the command line and the HTTP API share. Fields are named as in the SQL views, times
// are ISO 8601 with the offset of `zone`, durations read like `1h30m`, and what is absent is null.

namespace detent::report {

using Json = nlohmann::ordered_json;

Json to_json(const TaskInfo& info, const Zone& zone);
Json to_json(const TriggerInfo& info, const Zone& zone);
/// `output` is null unless the query asked for it and the run left some.
Json to_json(const Run& run, const Zone& zone);
Json to_json(const Hold& hold, const Zone& zone);
Json to_json(const NodeInfo& node, const Zone& zone);
Json to_json(const std::optional<Instant>& instant, const Zone& zone);
Json to_json(const ServiceInfo& service);
Json to_json(const NamedCalendar& calendar);
Json to_json(const Explanation& explanation);
Json to_json(const ChangeCount& count);
Json to_json(const Removal& removal);

Json field_json(const FieldValue& value, const Zone& zone);

/// One line of valid JSON, whatever bytes the strings hold: what is not UTF-8 becomes U+FFFD.
std::string dump(const Json& json);

}  // namespace detent::report
