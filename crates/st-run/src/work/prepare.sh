# Runs in the sandbox. Puts a worker's clone at the root's current commit, on a new branch.
# Whatever it held is safe by now.
#
#   $1  the worker's clone    $3  the branch    $5  the vault, read-only
#   $2  the root's clone      $4  "used" if an earlier worker had it
#   The rest are patterns for the directories in the clone that are mounted, and stay.
set -eu
clone=$1 root=$2 branch=$3 state=$4 vault=$5
shift 5
cd "$clone"
git() { command git -c core.hooksPath=/dev/null -c gc.auto=0 -c maintenance.auto=false "$@"; }
for mounted; do
    set -- "$@" "--exclude=$mounted"
    shift
done

if [ "$state" = used ]; then
    # Nothing is kept, so no setting, hook or ignored file passes from one worker to the next.
    find . -xdev -type d ! -perm -700 -exec chmod u+rwx {} \;
    rm -rf .git
    fresh=$(mktemp -d ./st-XXXXXX)
    git clone --quiet --no-hardlinks --no-checkout --no-tags --template= "$root" "$fresh"
    mv "$fresh/.git" .
    git remote remove origin
    mkdir -p .git/info
    [ ! -f "$vault/info/exclude" ] || cp "$vault/info/exclude" .git/info/exclude
    git clean --quiet -ffdx "$@"
fi
git fetch --quiet --no-tags --no-recurse-submodules --update-shallow "$root" HEAD
git -c checkout.workers=0 checkout --quiet --force -B "$branch" FETCH_HEAD
git clean --quiet -ffdx "$@"
