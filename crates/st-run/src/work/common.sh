# The start of each script that makes a bundle in the sandbox.
#
#   $1  the base commit    $2  the vault, read-only
#   $3  where the run's mount directory is seen, or "" in the run's own sandbox
set -eu
base=$1 vault=$2 mount=$3 known='[]'

# A repository of our own that borrows a clone's objects, so none of its settings apply.
ours() { git --git-dir="$scratch/git" --work-tree="$work_tree" -c core.fsmonitor=false "$@"; }

# Makes that repository. The arguments are further directories of objects.
begin() {
    scratch=$(mktemp -d /tmp/st-snapshot.XXXXXX)
    trap 'rm -rf "$scratch"' EXIT
    : >"$scratch/problems"
    format=sha1
    [ ${#base} = 40 ] || format=sha256
    git init --quiet --bare --template= --object-format=$format "$scratch/git"
    printf '%s\n' "$vault/objects" "$@" >"$scratch/git/objects/info/alternates"
    [ ! -f "$vault/shallow" ] || cp "$vault/shallow" "$scratch/git/shallow"
    mkdir "$scratch/git/info"
    [ ! -f "$vault/info/exclude" ] || cp "$vault/info/exclude" "$scratch/git/info/exclude"
}

# Prints where the run's path $1 is seen from here.
located() {
    case ${mount:+$1} in
    /home/user/project/* | /home/user/workers/w[0-9]*/*) printf '%s\n' "$1" ;;
    /home/user/*) printf '%s\n' "$mount/home/${1#/home/user/}" ;;
    /tmp/*) printf '%s\n' "$mount$1" ;;
    *) printf '%s\n' "$1" ;;
    esac
}

# Makes the reference $1 a commit of just the paths on standard input, if they hold any work.
import_files() {
    { /opt/st/st run inside leftovers "$1" "$known" 2>>"$scratch/problems" || echo failed >"$scratch/failed"; } |
        ours fast-import --quiet --done
}

finish() {
    if [ -n "$(ours rev-list -1 --glob=refs/st "^$base")" ]; then
        ours bundle create --quiet - --glob=refs/st "^$base"
    fi
    cat "$scratch/problems" >&2
    [ ! -s "$scratch/problems" ] && [ ! -e "$scratch/failed" ]
}
