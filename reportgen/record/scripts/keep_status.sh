# Usage: keep_status.sh FILE COMMAND...    For profilers that lose the program's exit status.
file=$1
shift
trap : INT TERM
"$@"
status=$?
echo "$status" >"$file"
exit "$status"
