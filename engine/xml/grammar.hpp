#pragma once

#include <detent/xml.hpp>

// Which names tasks.xml has, and where. docs/tasks.xsd says the same to editors.

namespace detent::xml {

/// Reports unknown names, repeats and stray text in a child of `<tasks>`, at any depth.
void check_definition(const Node& element, Errors& errors);

/// The same for `<tasks>` itself and its attributes. Any other root ends the reading.
void check_root(const Node& root, Errors& errors);

}  // namespace detent::xml
