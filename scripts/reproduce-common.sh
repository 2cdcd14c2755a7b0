# shellcheck shell=bash
# What scripts/reproduce and scripts/reproduce-gemnet share.

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# check_recipe FILE TEXT: finished work counts only if it was done in the same way.
check_recipe() {
    [[ ! -e $1 || $(<"$1") == "$2" ]] || fail "$1 is of other data, flags or configs; give another OUT"
}

# keep_recipe FILE TEXT: the same, as the work starts.
keep_recipe() {
    check_recipe "$@"
    mkdir -p "${1%/*}"
    echo "$2" >"$1.$$"
    mv "$1.$$" "$1"
}

# heading TITLE COLUMN...: the start of a Markdown table.
heading() {
    printf '%s\n\n|' "$1"
    printf ' %s |' "${@:2}"
    printf '\n|'
    printf ' --- |%.0s' "${@:2}"
    echo
}
