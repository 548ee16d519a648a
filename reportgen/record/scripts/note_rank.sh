# Usage: note_rank.sh FOLDER COMMAND...    Runs inside the launcher, once for each rank.
# Notes where the rank is bound, and puts its number into arguments that start with FOLDER/rank.
# It uses only the shell itself, so that a profile gets no further processes.
folder=$1
shift
rank=${OMPI_COMM_WORLD_RANK:-${PMIX_RANK:-${PMI_RANK:-${PALS_RANKID:-${SLURM_PROCID:-$$}}}}}
{
    read -r host </proc/sys/kernel/hostname
    while read -r key value; do
        [ "$key" != Cpus_allowed_list: ] || cpus=$value
    done </proc/self/status
    echo "$rank $$ $host $cpus" >"$folder/.work/rank-$rank"
} 2>/dev/null
for word; do
    shift
    case $word in
    "$folder"/rank.*) word=$folder/rank-$rank.${word#"$folder"/rank.} ;;
    esac
    set -- "$@" "$word"
done
exec "$@"
