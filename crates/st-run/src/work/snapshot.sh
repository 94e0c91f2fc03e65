# Runs in the sandbox. Prints a bundle of all that the clone holds beyond the base commit,
# uncommitted changes included, or nothing if there is none. What cannot be read is named, and
# fails the script once the rest is printed. It follows common.sh.
#
#   $4  the clone       $5  an index from when it was checked out, "unused" if it never was, or ""
#   $6  a repository to give the result to, as the branch $7 (optional)
clone=$4 checkout=$5 recipient=${6-} branch=${7-}
work_tree=$clone git_dir=$clone/.git adding=--all

theirs() { git --git-dir="$git_dir" "$@" 2>/dev/null; }
cd "$clone"
if [ "$checkout" = unused ] && [ ! -e .git/index ]; then
    [ -n "$(find . -xdev -path ./.git -prune -o ! -type d -print -quit 2>&1)" ] || exit 0
    adding=--ignore-removal
fi
begin "$clone/.git/objects"

# Commits the tree $1 on top of $2 with the message $3.
commit_tree() {
    # Dated as its parent is, so the same changes always give the same commit.
    date=$(ours log -1 --format=%cI "$2")
    GIT_AUTHOR_DATE=$date GIT_COMMITTER_DATE=$date ours commit-tree -p "$2" -m "$3" "$1"
}

# Prints a reference for a side branch called $1, or as near to that as is free.
side() {
    free=refs/st/branches/$1
    while [ -n "$(ours for-each-ref "$free")" ]; do free=${free}_; done
    printf '%s\n' "$free"
}

keep() { ours update-ref "$(side "$1")" "$2" 2>>"$scratch/problems" || true; }

is_kept() { [ -z "$(ours rev-list -1 "$1" --not "$base" --glob=refs/st 2>&1)" ]; }

# Makes the index match the files.
add_files() {
    # git would record a repository made inside this one as a bare pointer. An entry under it
    # makes it an ordinary directory, and `add` then drops that entry again.
    empty=$(ours hash-object -w --stdin </dev/null)
    : >"$scratch/nested-before"
    while ours ls-files -z --others --exclude-standard >"$scratch/new" 2>/dev/null &&
        grep -z '/$' "$scratch/new" >"$scratch/nested"; do
        sed -z "s|.*|100644 $empty\t&.st-placeholder|" "$scratch/nested" | ours update-index -z --index-info
        ! cmp -s "$scratch/nested" "$scratch/nested-before" || break
        sed -z 's|$|.git|' "$scratch/nested" >>"$scratch/untracked"
        mv "$scratch/nested" "$scratch/nested-before"
        adding=--all
    done
    [ ! -s "$scratch/new" ] || /opt/st/st run inside unfit <"$scratch/new" >>"$scratch/git/info/exclude"
    if ours add $adding --ignore-errors . 2>"$scratch/warnings"; then
        # git only warns of a directory that it cannot read.
        grep -e 'could not open directory' -e 'Permission denied' "$scratch/warnings" >>"$scratch/problems" || true
    else
        cat "$scratch/warnings" >>"$scratch/problems"
    fi
}

# Sets $head, and $result to that with the uncommitted changes of the current directory.
commit_files() {
    : >"$scratch/untracked"
    if [ -z "$mount" ]; then
        find . -xdev ! -type l \( ! -perm -400 -o -type d ! -perm -500 \) -exec chmod u+rX {} \; || true
    fi
    # With its .git destroyed, a clone's files are still worth having.
    head=$(theirs rev-parse --verify --quiet 'HEAD^{commit}') || head=$base
    ours read-tree --reset "$head"
    # Files that were added by force although they are ignored.
    GIT_INDEX_FILE="$git_dir/index" ours ls-files -z --cached --ignored --exclude-standard 2>/dev/null |
        ours update-index -z --add --remove --stdin 2>>"$scratch/problems" || true
    # A repository made inside this one and then committed is only a pointer to objects that nobody
    # else has. Without that entry, its files are found below.
    ours -c core.quotePath=false diff-tree -r --ignore-submodules=none --diff-filter=AT "$base" "$head" |
        sed -n 's/^:[0-7]* 160000 [^\t]*\t//p' |
        while IFS= read -r dir; do
            # A worker's clone has the pointer and an empty directory, which is no change.
            [ -d "$dir" ] && [ ! -e "$dir/.git" ] || printf '%s\n' "$dir"
        done | ours update-index --force-remove --stdin
    add_files
    tree=$(ours write-tree)
    result=$head
    if [ "$tree" != "$(ours rev-parse "$head^{tree}")" ]; then
        result=$(commit_tree "$tree" "$head" 'Uncommitted changes')
    fi
}

# Keeps what the current directory has besides $result, on side branches whose names begin with $1.
keep_the_rest() {
    # A version that was staged and then changed again is in no commit and no file.
    if staged=$(cp "$git_dir/index" "$scratch/staged" 2>/dev/null &&
        GIT_INDEX_FILE="$scratch/staged" ours write-tree 2>/dev/null); then
        ours diff-tree -r --name-only --ignore-submodules=all --diff-filter=AM "$head" "$staged" >"$scratch/names"
        if ours diff-tree -r --name-only "$staged" "$result" | grep -qFxf "$scratch/names"; then
            keep "${1}staged" "$(commit_tree "$staged" "$head" 'Staged changes')"
        fi
    fi

    # git does not look inside a submodule's directory. Files there can only be recorded in place of
    # the submodule, so they get a branch of their own and the result stays fit to merge.
    ours -c core.quotePath=false ls-files --stage | sed -n 's/^160000 [^\t]*\t//p' |
        while IFS= read -r dir; do
            entries=$(ls -A "./$dir" 2>/dev/null) && [ -z "$entries" ] || [ ! -e "$dir" ] || printf '%s\n' "$dir"
        done >"$scratch/submodules"
    if [ -s "$scratch/submodules" ]; then
        ours update-index --force-remove --stdin <"$scratch/submodules"
        add_files
        tree=$(ours write-tree)
        if [ -n "$(ours diff-tree -r --name-only --diff-filter=A "$result" "$tree")" ]; then
            keep "${1}submodule-files" "$(commit_tree "$tree" "$result" 'Files written inside submodules')"
        fi
    fi

    # The vault's own patterns are the layers, whose files are the owner's.
    sed 's|^/||; s|\\\(.\)|\1|g; s|$|/|' "$vault/info/exclude" >"$scratch/layers" 2>/dev/null || true
    ours ls-files -z --others --ignored --exclude-standard --directory >"$scratch/ignored" 2>/dev/null
    grep -zvxFf "$scratch/layers" "$scratch/ignored" >>"$scratch/untracked" || [ $? = 1 ]
    [ ! -d .git ] || printf '.git\0' >>"$scratch/untracked"
    import_files "$(side "${1}ignored-files")" <"$scratch/untracked"
}

# With the times of the checkout, git reads only the files that have changed since. The clone's own
# index is no use for that: it can be told to overlook a file.
[ ! -f "$checkout" ] || cp -p "$checkout" "$scratch/git/index"
commit_files
ours update-ref refs/st/result "$result"

{
    theirs for-each-ref --no-merged="$head" --format='%(objectname) %(refname:lstrip=2)' refs/heads || true
    theirs for-each-ref --no-merged="$head" --format='%(objecttype) %(objectname) %(refname)' |
        sed -En '\# refs/(heads/|notes/|remotes/|stash$)#d; s# refs/tags/# tag-#; s# refs/# #; s/^commit //p'
    # What a tag says becomes the message of an empty commit.
    theirs for-each-ref --format='%(*objecttype) %(objectname) %(refname:lstrip=2)' refs/tags |
        sed -n 's/^commit //p' | while read -r tag name; do
        echo "$(commit_tree "$tag^{tree}" "$tag^{commit}" "$(ours cat-file tag "$tag" | sed '1,/^$/d')") tag-$name"
    done
    # A rebase or a merge that stopped halfway holds the changes that it put aside.
    sed 's/$/ autostash/' .git/rebase-*/autostash .git/MERGE_AUTOSTASH \
        .git/worktrees/*/rebase-*/autostash .git/worktrees/*/MERGE_AUTOSTASH 2>/dev/null || true
    theirs for-each-ref --format='%(objectname) notes-%(refname:lstrip=2)' refs/notes || true
    theirs log --walk-reflogs --format=%H refs/stash -- | { n=0; while read -r commit; do
        echo "$commit stash-$n"
        n=$((n + 1))
    done; }
} | while read -r commit name; do
    keep "$name" "$commit^{commit}"
done
keep_the_rest ""

for git_dir in "$clone"/.git/worktrees/*; do
    [ -f "$git_dir/gitdir" ] || continue
    name=worktree-$(printf %s "${git_dir##*/}" | tr -c 'A-Za-z0-9_-' _)
    work_tree=$(cat "$git_dir/gitdir")
    work_tree=$(located "${work_tree%/.git}")
    if [ "$(cat "$work_tree/.git" 2>/dev/null)" = "gitdir: $git_dir" ]; then
        cd "$work_tree"
        rm -f "$scratch/git/index"
        adding=--all
        commit_files
        is_kept "$result" || keep "$name" "$result"
        keep_the_rest "$name-"
    elif work_tree=$clone && head=$(theirs rev-parse --verify --quiet 'HEAD^{commit}'); then
        is_kept "$head" || keep "$name" "$head"
    fi
done
cd "$clone"
work_tree=$clone

# Commits that were made on no branch, and then left behind.
cat .git/logs/HEAD .git/worktrees/*/logs/HEAD 2>/dev/null |
    sed -n 's/^\([0-9a-f]*\) .*\tcheckout: moving from [0-9a-f]\{40,\} to .*/\1/p' |
    while read -r commit; do
        is_kept "$commit" || keep "detached-$(printf %.10s "$commit")" "$commit"
    done

if [ -n "$recipient" ]; then
    git -C "$recipient" -c core.hooksPath=/dev/null -c gc.auto=0 -c maintenance.auto=false \
        fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules \
        "$scratch/git" "+refs/st/result:refs/heads/$branch" 2>"$scratch/warnings" ||
        echo "it is saved, but the root did not get the branch $branch: $(cat "$scratch/warnings")" >>"$scratch/problems"
fi
finish
