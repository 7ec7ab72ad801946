# shellcheck shell=bash
# Bash completion for detent. Commands and options come from the program's own help.

# Offers the lines of standard input that start with the current word. They are quoted, never expanded.
_detent_offer() {
  local line
  while IFS= read -r line; do
    [[ $line == "$current"* ]] && COMPREPLY+=("$(printf %q "$line")")
  done
}

# Prints the names that a reporting command gives, from the store that the command line names.
_detent_names() {
  local i store=()
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == --db ]] || continue
    [[ ${COMP_WORDS[i + 1]} == = ]] && ((i++))
    store=(--db "${COMP_WORDS[i + 1]}")
  done
  "$program" "$@" --json "${store[@]}" 2>/dev/null |
    sed -nE 's|^\{"service":"([^"]*)","name":"([^"]*)".*|\2\n\1/\2|p; s|^\{"name":"([^"]*)".*|\1|p' |
    grep -v '^default/'
}

_detent() {
  local program=$1 current=$2 previous=$3 command=() help
  COMPREPLY=()
  ((COMP_CWORD > 1)) && command=("${COMP_WORDS[1]}")
  [[ ${command[0]} == calendar ]] && ((COMP_CWORD > 2)) && command+=("${COMP_WORDS[2]}")
  help=$("$program" "${command[@]}" --help 2>/dev/null)

  case $previous in
    --state) _detent_offer < <(printf '%s\n' active paused complete uninstalled removed invalid) ;;
    --status)
      _detent_offer < <(printf '%s\n' queued running succeeded failed timed_out cancelled interrupted skipped)
      ;;
    --zone) _detent_offer < <(awk '$1 == "Z" { print $2 }' /usr/share/zoneinfo/tzdata.zi 2>/dev/null) ;;
    --*) _detent_offer < <(sed -nE "s/^  ${previous//[^a-z-]/} \{([a-z,-]+)\}.*/\1/p" <<<"$help" | tr , '\n') ;;
  esac
  # The value of any other option is left to the shell, which offers files.
  [[ $previous == --* ]] && grep -qE -- "^  $previous [A-Z'{]" <<<"$help" && return

  if [[ $current == -* ]]; then
    _detent_offer < <(sed -nE 's/^  (-.,)?(--[a-z-]+).*/\2/p' <<<"$help")
    return 0
  fi
  case ${command[*]} in
    '' | calendar) _detent_offer < <(sed -nE '/^Commands:/,/^$/s/^  ([a-z]+).*/\1/p' <<<"$help") ;;
    'calendar set' | 'calendar remove') _detent_offer < <(_detent_names calendar list) ;;
    drain) _detent_offer < <(_detent_names nodes) ;;
    list | runs | why | reschedule | remove | pause | resume | skip | fire | backfill)
      _detent_offer < <(_detent_names list --limit 2000; _detent_names list --tasks --limit 2000)
      ;;
  esac
  return 0
}

complete -o default -F _detent detent
