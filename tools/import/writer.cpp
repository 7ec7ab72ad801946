#include <libxml/xmlwriter.h>
#include <detent/fields.hpp>

#include <algorithm>
#include <array>
#include <memory>

#include "plan.hpp"

namespace detent::import {
namespace {

/// libxml2's writer, which does the escaping and the indenting.
class XmlWriter {
 public:
  XmlWriter() {
    const auto append = [](void* text, const char* bytes, int size) {
      static_cast<std::string*>(text)->append(bytes, static_cast<std::size_t>(size));
      return size;
    };
    writer_.reset(xmlNewTextWriter(xmlOutputBufferCreateIO(append, nullptr, &text_, nullptr)));
    require(xmlTextWriterSetIndent(writer_.get(), 1));
    require(xmlTextWriterSetIndentString(writer_.get(), chars("  ")));
    require(xmlTextWriterStartDocument(writer_.get(), nullptr, "UTF-8", nullptr));
  }

  void open(const char* name) { require(xmlTextWriterStartElement(writer_.get(), chars(name))); }
  void close() { require(xmlTextWriterEndElement(writer_.get())); }

  /// An empty value writes nothing.
  void attribute(const char* name, std::string_view value) {
    if (value.empty()) return;
    require(xmlTextWriterWriteAttribute(writer_.get(), chars(name), chars(std::string(value).c_str())));
  }

  /// Shell commands are full of `>` and `&`, and read better as CDATA.
  void text(const std::string& value) {
    const bool as_cdata =
        value.find_first_of("<>&\"") != std::string::npos && !value.contains("]]>") && !value.contains('\r');
    if (as_cdata) require(xmlTextWriterWriteCDATA(writer_.get(), chars(value.c_str())));
    // Writing text, even none, also keeps the end tag on this line.
    require(xmlTextWriterWriteString(writer_.get(), chars(as_cdata ? "" : value.c_str())));
  }

  /// An empty value writes nothing.
  void element(const char* name, const std::string& value) {
    if (value.empty()) return;
    open(name);
    text(value);
    close();
  }

  std::string finish() && {
    require(xmlTextWriterEndDocument(writer_.get()));
    return std::move(text_);
  }

 private:
  static const xmlChar* chars(const char* text) { return reinterpret_cast<const xmlChar*>(text); }
  static void require(int status) {
    if (status < 0) throw Error("cannot write the XML");
  }

  std::string text_;
  std::unique_ptr<xmlTextWriter, decltype(&xmlFreeTextWriter)> writer_{nullptr, xmlFreeTextWriter};
};

/// What the source's scheduler does about overlap, crashes and misfires is written out, default or not.
constexpr std::array<std::string_view, 3> always_written{"concurrency", "recover", "misfire"};

/// Those fields of a group that hold one value, and are not the text of an element.
template <class Definition>
void write_attributes(XmlWriter& out, const Definition& definition, FieldGroup group) {
  for (const Field<Definition>& field : fields<Definition>()) {
    const bool is_element = field.tag == "desc" || field.tag == "command" ||
                            field.member.type == FieldType::pairs || field.member.type == FieldType::schedule;
    if (field.group != group || is_element) continue;
    if (!field.is_default(definition) || std::ranges::count(always_written, field.name) != 0)
      out.attribute(std::string(field.tag).c_str(), to_text(field.member.get(definition)));
  }
}

void write_named_values(XmlWriter& out, const char* element, const Params& values) {
  for (const auto& [name, value] : values) {
    out.open(element);
    out.attribute("name", name);
    out.attribute("value", value);
    out.close();
  }
}

void write_task(XmlWriter& out, const Task& task) {
  out.open("task");
  out.attribute("name", task.name);
  write_attributes(out, task, FieldGroup::general);
  out.element("desc", task.description);
  if (!task.command.empty()) {
    out.open("command");
    write_attributes(out, task, FieldGroup::command);
    out.text(task.command);
    out.close();
  }
  write_named_values(out, "env", task.env);
  write_named_values(out, "param", task.params);
  out.close();
}

void write_timer(XmlWriter& out, const Timer& timer) {
  Trigger trigger = timer.trigger;
  trigger.start = trigger.end = std::nullopt;
  out.open("timer");
  out.attribute("name", trigger.name);
  write_attributes(out, trigger, FieldGroup::general);
  out.attribute("start", timer.start);
  out.attribute("end", timer.end);
  out.element("desc", trigger.description);
  out.element(Schedule::parse(trigger.schedule).kind() == Schedule::Kind::cron ? "cron" : "schedule",
              trigger.schedule);
  out.open("task-ref");
  out.attribute("ref", trigger.task);
  out.close();
  write_named_values(out, "param", trigger.params);
  out.close();
}

}  // namespace

std::string write_tasks_xml(const Plan& plan, const std::string& service) {
  std::unordered_map<std::string_view, std::vector<const Timer*>> timers_of;
  for (const Timer& timer : plan.timers) timers_of[timer.trigger.task].push_back(&timer);

  XmlWriter out;
  out.open("tasks");
  out.attribute("service", service);
  for (const Task& task : plan.tasks) {
    write_task(out, task);
    for (const Timer* timer : timers_of[task.name]) write_timer(out, *timer);
  }
  return std::move(out).finish();
}

}  // namespace detent::import
