# Runs in the sandbox. Prints a bundle of what was written outside the clones, or nothing if there
# is none. It follows common.sh.
#
#   $4  what st itself put there, as `st run inside leftovers` takes it
known=$4 work_tree=$mount
cd "$mount"
begin
printf '%s\0' home tmp earlier | import_files refs/st/result
finish
