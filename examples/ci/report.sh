#!/usr/bin/env bash
# Compares a recording with the archive, writes the report, mails it and archives the build.
# All settings are REPORTGEN_* variables, which docs/ci.md lists.
#
# Exits with 1 on a regression or a broken budget, but only after every step; with 2 if no report
# could be made; with 3 if the gate passed and another step failed.
set -euo pipefail

complain() { echo "report.sh: $*" >&2; }
give_up() {
    complain "$@"
    exit 2
}

input=${REPORTGEN_INPUT:-}
archive=${REPORTGEN_ARCHIVE:-perf-archive}
output=${REPORTGEN_OUTPUT:-perf-report}
branch=${REPORTGEN_ARCHIVE_BRANCH:-}
[[ -n $input ]] || give_up "set REPORTGEN_INPUT to the recording: a file, a folder or a glob"

# is_on NAME DEFAULT
is_on() {
    case ${!1:-$2} in
    true) return 0 ;;
    false) return 1 ;;
    *) give_up "$1 must be true or false" ;;
    esac
}

# A mistake in a switch should not show only after half the work.
for name in PDF STYLESHEET PUSH ACCEPT MAIL_ALWAYS; do is_on "REPORTGEN_$name" false || true; done

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# pass OPTION TEXT: adds the option to `options` once for each line of the text.
pass() {
    local line
    while read -r line; do
        if [[ -n $line ]]; then options+=("$1=$line"); fi
    done <<<"$2"
}

# Every step gets these, so that all come to the same verdict.
start_options() {
    options=()
    pass --title "${REPORTGEN_TITLE:-}"
    pass --config "${REPORTGEN_CONFIG:-}"
    pass --threshold "${REPORTGEN_THRESHOLD:-}"
    pass --budget "${REPORTGEN_BUDGETS:-}"
    pass --label "${REPORTGEN_LABELS:-}"
}

# Bash before 4.4 takes an empty array for an unset one.
run() { reportgen "$@" ${options[@]+"${options[@]}"}; }

install() {
    [[ -n ${REPORTGEN_SOURCE:-} ]] || give_up "install reportgen, or set REPORTGEN_SOURCE"
    "${REPORTGEN_PYTHON:-python3}" -m venv "$scratch/venv" &&
        "$scratch/venv/bin/pip" install --quiet --disable-pip-version-check "$REPORTGEN_SOURCE" &&
        PATH=$scratch/venv/bin:$PATH
}

# Git on the archive's folder, with an index of its own: the checkout stays as it is.
archive_git() {
    local repository
    repository=$(git rev-parse --absolute-git-dir) || return
    GIT_INDEX_FILE=$scratch/index git -C "$archive" --git-dir="$repository" --work-tree=. \
        -c core.autocrlf=false -c user.name=reportgen -c user.email=reportgen@localhost "$@"
}

# Sets `tip` to the branch's last commit, or to nothing before the first.
fetch_archive() {
    tip=$(git ls-remote origin "refs/heads/$branch") || return
    [[ -n $tip ]] || return 0
    git fetch --quiet --no-tags origin "refs/heads/$branch" || return
    tip=$(git rev-parse FETCH_HEAD) || return
    if ! git cat-file -e "$tip:reportgen-archive.json" 2>/dev/null; then
        complain "the branch $branch holds no archive; name one that does not exist yet"
        return 1
    fi
    archive_git read-tree --reset -u "$tip"
}

push_archive() {
    local tree commit
    archive_git add --all --force -- . ':!.lock' &&
        tree=$(archive_git write-tree) &&
        commit=$(archive_git commit-tree "$tree" ${tip:+-p "$tip"} -m "Add a build [skip ci]") &&
        git push --quiet origin "$commit:refs/heads/$branch"
}

compare() {
    start_options
    if is_on REPORTGEN_PDF true; then pass --pdf "$output/report.pdf"; fi
    if is_on REPORTGEN_STYLESHEET false; then pass --stylesheet "$output/report.css"; fi
    run compare "$archive" "$input" --output="$output/report.html" --json="$output/report.json" \
        --markdown="$output/summary.md" --junit="$output/checks.xml"
}

send_mail() {
    start_options
    pass --to "$REPORTGEN_MAIL_TO"
    pass --from "${REPORTGEN_MAIL_FROM:-}"
    pass --smtp "${REPORTGEN_SMTP_URL:-}"
    pass --link "${REPORTGEN_LINK:-}"
    if ! is_on REPORTGEN_PDF true; then pass --attach html; fi
    run mail "$input" --baseline="$archive" --quiet
}

add_build() {
    start_options
    if is_on REPORTGEN_ACCEPT false; then
        options+=(--accept)
    elif ((gate == 1)); then
        pass --status failed
    fi
    run archive add "$archive" "$input" --quiet || (($? == 1 && gate == 1))
}

keep_build() {
    local attempt before
    for attempt in 1 2 3 4 5; do
        add_build || return
        if [[ -z $branch ]] || ! is_on REPORTGEN_PUSH true || push_archive; then return 0; fi
        before=$tip
        fetch_archive || return
        [[ $tip != "$before" ]] || return 1
        complain "another job has pushed to $branch first (attempt $attempt)"
    done
    return 1
}

command -v reportgen >/dev/null || install || give_up "reportgen could not be installed"
mkdir -p -- "$archive" "$output" || give_up "the folders could not be made"
# A workspace that is used again must not publish an earlier build's report.
rm -f -- "$output"/{report.{html,pdf,json,css},summary.md,checks.xml}
[[ -z $branch ]] || fetch_archive || give_up "the archive could not be fetched"
[[ -e $archive/reportgen-archive.json ]] || reportgen archive index "$archive" || exit 2

gate=0 trouble=0
compare || gate=$?
case $gate in
0 | 1) ;;
3) trouble=3 ;;
*) exit 2 ;;
esac
[[ -e $output/report.json || $gate == 3 ]] || give_up "reportgen stopped without a report"

# Before the build is added, so that the mail has the same baseline as the report.
if [[ -n ${REPORTGEN_MAIL_TO:-} ]] && { ((gate == 1)) || is_on REPORTGEN_MAIL_ALWAYS true; }; then
    send_mail || (($? == 1 && gate == 1)) || trouble=3
fi
if ! keep_build; then
    complain "the build was not archived"
    trouble=3
fi
if ((gate == 1)) && ! is_on REPORTGEN_ACCEPT false; then exit 1; fi
exit "$trouble"
