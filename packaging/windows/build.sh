#!/bin/sh
# Makes a release's zip archive from st.exe, with the Scoop manifest and the installer that name it.
set -eu

if [ $# -ne 3 ]; then
    echo "Usage: packaging/windows/build.sh https://github.com/OWNER/NAME ST.EXE DIR" >&2
    exit 2
fi
repository=$1 binary=$2 out=$3
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export ST_HOME="$work/state"
cp "$binary" "$work/st.exe"
version=$("$work/st.exe" --version | sed -n 's/^st \([0-9][0-9A-Za-z.+-]*\)$/\1/p')
[ -n "$version" ] || { echo "build.sh: $binary is not an st that runs here" >&2 && exit 1; }
"$work/st.exe" relay export-app "$work/app" >&2
node "$here/../notices.mjs" "$work/app" >"$work/THIRD-PARTY"

# git gives every file the commit's time, so one binary always gives the same archive.
archive=st-$version-x86_64-windows.zip
mkdir -p "$out"
git -C "$here/../.." archive --format=zip --add-file="$work/st.exe" --add-file="$work/THIRD-PARTY" \
    HEAD README.md LICENSE-APACHE LICENSE-MIT docs >"$out/$archive"
digest=$(sha256sum <"$out/$archive")
echo "$out/$archive"
for file in shared-terminals.json install.ps1; do
    sed -e "s|@URL@|@REPOSITORY@/releases/download/v$version/$archive|g" -e "s|@REPOSITORY@|$repository|g" \
        -e "s|@VERSION@|$version|g" -e "s|@SHA256@|${digest%% *}|g" "$here/$file.in" >"$out/$file"
    echo "$out/$file"
done
