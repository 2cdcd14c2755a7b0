# shellcheck shell=bash disable=SC2154
# Part of scripts/reproduce: Markdown tables and SVG curves, from whatever has run.
#
# A row is "MODEL SCORER", where the model may also be paper.

# figure SOURCE TARGET MODEL SCORER COLUMN: "F1 SD DRAWS", or less of it.
figure() {
    case $3 in
    paper)
        awk -F'\t' -v row="$1 $2 $4" -v column=$(($5 + 4)) \
            '$1 " " $2 " " $3 == row { sub(/±/, " ", $column); print $column }' "$root/scripts/paper-figures.tsv"
        ;;
    stock) record stock "$2" "$4" "${ALL_SHOTS[$5]}" ;;
    *) record "$1-$3" "$2" "$4" "${ALL_SHOTS[$5]}" ;;
    esac
}

title_of() {
    case $1 in
    atis) echo ATIS ;;
    movie | restaurant | mixed) echo "${1^}" ;;
    *) echo "$1" ;;
    esac
}

# cell MODEL F1 SD DRAWS
cell() {
    if [[ $1 == paper ]]; then
        printf ' %s |' "$2${3:+ ± $3}"
    elif [[ -z $2 ]]; then
        printf ' not run |'
    elif (($4 == 1)); then
        printf ' %.1f (1 draw) |' "$2"
    else
        printf ' %.1f ± %.1f%s |' "$2" "$3" "$( (($4 == draws)) || echo " ($4 draws)")"
    fi
}

# rows PART SOURCE TARGET ROW...: one target's rows, and its plot.
rows() {
    local part=$1 source=$2 target=$3 title points='' row model scorer name column f1 sd count
    title=$(title_of "$target")
    for row in "${@:4}"; do
        read -r model scorer <<<"$row"
        [[ $model != paper || $(figure "$source" "$target" paper "$scorer" 0) ]] || continue
        name=$scorer$([[ $model != paper ]] || echo ", the paper")
        printf '| %s | %s |' "$title" "$name"
        for column in "${!ALL_SHOTS[@]}"; do
            read -r f1 sd count <<<"$(figure "$source" "$target" "$model" "$scorer" "$column")"
            cell "$model" "$f1" "$sd" "$count"
            [[ -z $f1 ]] ||
                points+="{\"scorer\": \"$name\", \"shots\": ${ALL_SHOTS[column]}, \"f1\": $f1, \"f1_sd\": ${sd:-0}}"$'\n'
        done
        echo
    done
    [[ -z $points ]] || "$exner" plot --title "$title: F1 against shots" <<<"$points" >"$work/$part-$target.svg"
}

start_table() {
    local trained
    trained="$(setting model) after $(steps_of span) steps of \`span\`, or for \`neighbor\` $(steps_of neighbor) of its own"
    heading "$1 F1 of $trained; \`fit\` on ${STOCK:-e5-small-v2}, untrained. Mean ± sd of $draws draws." \
        Target Scorer "${ALL_SHOTS[0]} shots" "${ALL_SHOTS[@]:1}"
}

BESIDE_THE_PAPER=("span hard" "paper hard" "neighbor neighbor" "paper neighbor" "stock fit")

# targets_table TITLE PART SOURCE ROW...
targets_table() {
    start_table "$1"
    for target in "${ALL_TARGETS[@]}"; do
        rows "$2" "$3" "$target" "${@:4}"
    done
}

write_table4() {
    targets_table "Table 4: from OntoNotes 5.0." table4 ontonotes5 "${BESIDE_THE_PAPER[@]}"
}

write_ablation() {
    targets_table "Scorers, from OntoNotes 5.0." ablation ontonotes5 "span "{hard,soft,topk-soft,vote} "stock fit"
}

write_table5() {
    targets_table "Table 5: from CoNLL-2003." table5 conll2003 "${BESIDE_THE_PAPER[@]}"
}

write_snips() {
    start_table "SNIPS: from the other six domains."
    for fold in "${ALL_FOLDS[@]}"; do
        rows snips "snips-$fold" "$fold" "${BESIDE_THE_PAPER[@]}"
    done
}
