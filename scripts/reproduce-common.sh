# shellcheck shell=bash
# What scripts/reproduce and scripts/reproduce-gemnet share.

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# keep_recipe FOLDER TEXT: finished work counts only if it was done in the same way.
keep_recipe() {
    mkdir -p "$1"
    [[ -e $1/recipe ]] || echo "$2" >"$1/recipe"
    [[ $(<"$1/recipe") == "$2" ]] || fail "$1 was made with other DATA, settings or configs; give another OUT"
}

# heading TITLE COLUMN...: the start of a Markdown table.
heading() {
    printf '%s\n\n|' "$1"
    printf ' %s |' "${@:2}"
    printf '\n|'
    printf ' --- |%.0s' "${@:2}"
    echo
}
