#pragma once

#include "cli/command.hpp"

// Each adds the commands of one source file.

namespace detent::cli {

void add_run(Commands& commands);
void add_check_and_next(Commands& commands);
void add_simulate(Commands& commands);
void add_list_and_why(Commands& commands);
void add_runs(Commands& commands);
void add_add(Commands& commands);
void add_edits(Commands& commands);
void add_manual_runs(Commands& commands);
void add_calendar(Commands& commands);
void add_nodes(Commands& commands);
void add_copy(Commands& commands);
void add_import(Commands& commands);

}  // namespace detent::cli
