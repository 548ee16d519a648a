#!/usr/bin/env bash
# Compares a recording with the archive, writes the report, mails it and archives the build.
# All settings are REPORTGEN_* variables, which docs/guides/ci.md lists.
#
# Exits with 1 on a regression, a broken budget or an invalid recording, but only after every step;
# with 2 if no report could be made; with 3 if the gate passed and another step failed.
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
config=${REPORTGEN_CONFIG:-}
# Set only for a pull request: by you, or by GitHub, GitLab or Jenkins.
target=${REPORTGEN_TARGET_BRANCH:-${GITHUB_BASE_REF:-${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-${CHANGE_TARGET:-}}}}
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
config_copy=''
trap 'rm -rf -- "$scratch" ${config_copy:+"$config_copy"}' EXIT
config_options=(${config:+"--config=$config"})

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
    if is_on REPORTGEN_ACCEPT false; then options+=(--accept); fi
    pass --title "${REPORTGEN_TITLE:-}"
    pass --threshold "${REPORTGEN_THRESHOLD:-}"
    pass --budget "${REPORTGEN_BUDGETS:-}"
    pass --label "${REPORTGEN_LABELS:-}"
}

# Bash before 4.4 takes an empty array for an unset one.
run() { reportgen "$@" ${options[@]+"${options[@]}"} ${config_options[@]+"${config_options[@]}"}; }

install() {
    [[ -n ${REPORTGEN_SOURCE:-} ]] || give_up "install reportgen, or set REPORTGEN_SOURCE"
    # -I keeps a venv.py of the checkout from being run.
    "${REPORTGEN_PYTHON:-python3}" -I -m venv "$scratch/venv" &&
        "$scratch/venv/bin/pip" install --quiet --disable-pip-version-check "$REPORTGEN_SOURCE" &&
        PATH=$scratch/venv/bin:$PATH
}

# Prints the path from the working folder. Fails for one outside the checkout.
in_checkout() {
    local path=${1#"$PWD"/}
    git ls-files -- "$path" >/dev/null 2>&1 && echo "$path"
}

# A pull request must not loosen its own gate. The copy lies in the file's folder, from which its
# paths count.
take_target_config() {
    local path folder
    path=$(in_checkout "${config:-reportgen.toml}") || return 0
    folder=$(dirname -- "$path")
    if [[ $path != /* ]] && git show "$target_commit:./$path" >"$scratch/config" 2>/dev/null; then
        refuse_linked_folder "$folder"
        config_copy=$folder/.reportgen-of-target-branch.toml
        rm -rf -- "$config_copy" && mkdir -p -- "$folder" && cp -- "$scratch/config" "$config_copy"
        config_options=("--config=$config_copy" --untrusted-folder)
    elif [[ -n $config ]]; then
        give_up "$config is not on the branch $target, from which a pull request takes it"
    else
        config_options=(--no-config)
    fi
}

refuse_linked_folder() {
    local path=$1
    while [[ $path != . && $path != / ]]; do
        [[ ! -L $path ]] || give_up "$path is a symbolic link, which a pull request may have made"
        path=$(dirname -- "$path")
    done
}

find_target_commit() {
    local depth=''
    if [[ $(git rev-parse --is-shallow-repository) == true ]]; then depth=--depth=1; fi
    if git fetch --quiet --no-tags $depth origin "refs/heads/$target"; then
        git rev-parse FETCH_HEAD
    else
        # Jenkins has fetched it, and gives a shell no credentials to do so again.
        git rev-parse --quiet --verify "refs/remotes/origin/$target"
    fi
}

distrust_pull_request() {
    local path
    # First, since the folder is uploaded however this ends, and uploads follow links.
    if path=$(in_checkout "$output"); then
        refuse_linked_folder "$(dirname -- "$path")"
        find "./${path%/}" -type l -delete 2>/dev/null || true
    fi
    # A job that only downloads its recording has no checkout, and no configuration from one.
    if ! git rev-parse --git-dir >/dev/null 2>&1 && [[ ! -e ${config:-reportgen.toml} ]]; then
        return 0
    fi
    target_commit=$(find_target_commit) ||
        give_up "the branch $target, which has the configuration, could not be fetched"
    if path=$(in_checkout "$archive"); then
        refuse_linked_folder "${path%/}"
        git diff --quiet "$target_commit" -- "$path" ||
            give_up "the pull request changes files in $archive, which it is judged against"
    fi
    take_target_config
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

# Accepting excuses a slower build, but no recording that is broken. The first outcome in the file
# is the report's own, and quotes inside a text are escaped.
is_invalid() {
    local outcomes
    outcomes=$(grep -o '"outcome":"[a-z]*"' -- "$output/report.json") || return 0
    [[ $outcomes == '"outcome":"invalid"'* ]]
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
    if ((gate == 1)) && ! is_on REPORTGEN_ACCEPT false; then pass --status failed; fi
    run archive add "$archive" "$input" --quiet || (($? == 1 && gate == 1))
}

keep_build() {
    local attempt before
    # A fork's branch may be called main, and its build would then be main's baseline.
    if [[ -n $target ]] && ! is_on REPORTGEN_PUSH false; then return 0; fi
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

[[ -z $target ]] || distrust_pull_request
command -v reportgen >/dev/null || install || give_up "reportgen could not be installed"
mkdir -p -- "$archive" "$output" || give_up "the folders could not be made"
# A workspace that is used again must not publish an earlier build's report.
rm -f -- "$output"/{report.{html,pdf,json,css},summary.md,checks.xml}
[[ -z $branch ]] || fetch_archive || give_up "the archive could not be fetched"
options=()
[[ -e $archive/reportgen-archive.json ]] || run archive index "$archive" || exit 2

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
if ((gate == 1)) && { is_invalid || ! is_on REPORTGEN_ACCEPT false; }; then exit 1; fi
exit "$trouble"
