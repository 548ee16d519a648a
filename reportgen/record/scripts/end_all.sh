# Ends what is left of a recording: its process group, and whatever inherited its marker.
marked() { grep -l -s -a -F -e "$marker" /proc/[0-9]*/environ | cut -d/ -f3; }

end_all() {
    [ -n "$group" ] || return 0
    for name in INT TERM KILL; do
        kill -s "$name" -- "-$group"
        for pid in $(marked); do kill -s "$name" "$pid"; done
        tries=0
        while [ "$tries" -lt 20 ]; do
            [ -n "$(marked)" ] || kill -s 0 -- "-$group" || break 2
            sleep 0.1
            tries=$((tries + 1))
        done
    done 2>/dev/null
    group=
}
