#include "cli/commands.hpp"
#include "cli/host.hpp"
#include "cli/terminal.hpp"
#include "server/server.hpp"

#ifdef DETENT_POSTGRES
#include <detent/postgres.hpp>
#endif

#include <cstdio>

namespace detent::cli {
namespace {

Exit dispatch(std::span<char*> arguments) {
  Commands commands;
  for (const auto add : {add_run, add_check_and_next, add_simulate, add_list_and_why, add_runs, add_add,
                         add_edits, add_manual_runs, add_calendar, add_nodes, add_copy, add_import}) {
    add(commands);
  }
  Command* command = choose_command(commands, arguments);
  hide_database_urls(arguments);
  const Exit status = command ? command->execute() : Exit::success;
  flush_output();
  return status;
}

Exit complain(const char* prefix, const std::exception& error, Exit status) {
  std::fflush(stdout);
  std::fprintf(stderr, "%s%s\n", prefix, printable_lines(error.what()).c_str());
  return status;
}

Exit run_program(std::span<char*> arguments) {
  try {
    return dispatch(arguments);
  } catch (const FileErrors& error) {
    return complain("", error, Exit::bad_input);
  } catch (const InvalidInput& error) {
    return complain("detent: ", error, Exit::bad_input);
  } catch (const std::exception& error) {
    return complain("detent: ", error, Exit::failure);
  }
}

}  // namespace
}  // namespace detent::cli

int main(int argc, char** argv) {
  detent::cli::occupy_standard_descriptors();
  detent::cli::use_utf8();
  detent::server::work_on_file_if_asked({argv, static_cast<std::size_t>(argc)});
#ifdef DETENT_POSTGRES
  detent::enable_postgres();
#endif
  return static_cast<int>(detent::cli::run_program({argv, static_cast<std::size_t>(argc)}));
}
