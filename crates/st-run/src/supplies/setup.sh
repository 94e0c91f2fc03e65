# Runs in the sandbox, on the run's terminal, and then becomes the agent. Its status reports are
# what st lists and notifies until then.
#
#   $1  the set-up command    The rest is the agent's command line.
report() { printf '\033]7501;state=%s:app=set-up\033\\' "$1"; }
printf 'st: setting up: %s\n' "$1"
report working
/bin/sh -ec "$1" </dev/null || {
    printf '\nst: the set-up failed with status %s. Enter starts the agent anyway, and Ctrl-D ends the run.\n' $?
    report error
    read -r _ || exit 1
}
report clear
shift
exec "$@"
