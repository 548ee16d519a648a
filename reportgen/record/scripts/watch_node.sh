# Usage: watch_node.sh MARKER PID FOLDER    Prints how a node's CPUs are shared, while PID lives.
# The recording's processes are those with MARKER in their environment. node_load.py reads this.
# A file FOLDER/send-NAME has it send them that signal, except to those whose names the file holds.
# FOLDER/thinning says when perf is to switch off which event; thinning.py has the reason.
marker=$1 watched=$2 folder=$3

list_marked() { grep -l -s -a -F -e "$marker" /proc/[0-9]*/environ; }

send_signal() {
    for environ in $(list_marked); do
        process=${environ%/environ}
        grep -q -x -F -f "$folder/send-$1" "$process/comm" || kill -s "$1" "${process#/proc/}"
    done
}

# The CPU controller's files, from a process's cgroup up, in either version.
list_cgroups() {
    while IFS=: read -r _ controllers path; do
        case ,$controllers, in
        ,,) root=/sys/fs/cgroup ;;
        *,cpu,*) root=/sys/fs/cgroup/cpu ;;
        *) continue ;;
        esac
        while :; do
            for name in cpu.max cpu.cfs_quota_us cpu.cfs_period_us cpu.stat; do
                echo "$root${path%/}/$name"
            done
            [ -n "${path%/}" ] || break
            path=${path%/*}
        done
    done <"/proc/$1/cgroup"
}

read_node() {
    set --
    for environ in $(list_marked); do
        process=${environ%/environ}
        set -- "$@" "$process/stat" "$process"/task/*/schedstat "$process"/task/*/status
    done
    [ $# -gt 0 ] || return
    grep -s -a -H -E '^(cpu[0-9]|[0-9]|max |Cpus_allowed_list|nonvol|(nr_)?throttled_?|nr_periods)' \
        /proc/uptime /proc/stat "$@" $cgroups
    echo
}

# Hydra collects an ended rank only once this script has closed the descriptors that it inherited.
is_running() {
    read -r stat <"/proc/$watched/stat" && case ${stat##*") "} in [ZX]*) false ;; esac
}

# Each step is ordered when it is due, and again with each reading, for a perf that started late.
thin_samples() {
    read -r now _ </proc/uptime
    orders=
    while read -r after event; do
        [ $((${now%.*} - ${began%.*})) -ge "$after" ] || break
        # perf adds `:u` to a name where it may not sample the kernel.
        orders="$orders $event $event:u"
        [ -e "$folder/thinned-$event" ] || : >"$folder/thinned-$event"
    done <"$folder/thinning"
    [ "$orders" != "$ordered" ] || return
    ordered=$orders
    for pipe in "$folder"/control "$folder"/*."$host".control; do
        # An order before a rank's start would be undone by it, and perf obeys each only once.
        [ -e "${pipe%."$host".control}" ] || continue
        # Opened both ways, a pipe never blocks.
        [ ! -p "$pipe" ] || printf 'disable %s\n' $orders 1<>"$pipe"
    done
}

read -r host </proc/sys/kernel/hostname
read -r began _ </proc/uptime
cgroups=$(list_cgroups "$watched")
# Readings grow rarer, so that the last one has always seen about four fifths of the run.
ticks=0 due=0 sent=
while is_running; do
    if [ "$ticks" -ge "$due" ]; then
        read_node
        ordered=
        due=$((ticks + 1 + ticks / 5))
    fi
    for signal in URG INT TERM KILL; do
        case $sent in *$signal*) continue ;; esac
        [ -s "$folder/send-$signal" ] && sent=$sent$signal && send_signal "$signal"
    done
    [ ! -e "$folder/thinning" ] || thin_samples
    sleep 0.2
    ticks=$((ticks + 1))
done
