# shellcheck shell=bash disable=SC2154
# Part of scripts/reproduce: training, testing, and what they will cost.
#
# A model is SOURCE-span, SOURCE-neighbor or stock. Its folder holds its run, and TARGET.jsonl with the
# records of `exner eval`. While $planning, train and evaluate only print "TFLOP what".

corpora_of() {
    local fold
    case $1 in
    movie) echo mit-movie-trivia ;;
    restaurant) echo mit-restaurant ;;
    mixed) echo atis mit-restaurant ;;
    atis | ontonotes5 | conll2003) echo "$1" ;;
    snips-*) for fold in "${ALL_FOLDS[@]}"; do [[ $fold == "${1#snips-}" ]] || echo "snips/$fold"; done ;;
    *) echo "snips/$1" ;;
    esac
}

# add_files FLAG NAME SPLIT: adds the flag to $files for each corpus of a source or target.
add_files() {
    local corpus file
    for corpus in $(corpora_of "$2"); do
        file=$data/$corpus/$3.conll
        [[ -e $file || ! -e $file.gz ]] || file+=.gz
        [[ -e $file ]] || fail "no $file; run scripts/fetch-data $data ${corpus%/*}"
        files+=("$1" "$file")
    done
}

setting() {
    sed -nE "s/^\s*$1\s*=\s*[\"']?([^\"'#;]*[^\"'#;[:space:]]).*/\1/Ip" "$config"
}

steps_of() {
    local steps
    steps=$(setting steps)
    [[ $1 == *span ]] && echo "$steps" || echo $((steps < NEIGHBOR_STEPS ? steps : NEIGHBOR_STEPS))
}

# recipe TEXT: that, a checksum of each of $files, and the flags that change results.
recipe() {
    local i
    echo "$1"
    for ((i = 1; i < ${#files[@]}; i += 2)); do
        gzip -dcf "${files[i]}" | cksum
    done
    sed -E 's/ --(quiet|(threads|device)[ =][^ ]*)//g' <<<" ${flags[*]}"
}

# The width of a model, and the weights in its products.
shape_of() {
    [[ $size == base && $1 != stock ]] && echo 768 85e6 || echo 384 10.6e6
}

train() {
    local run=$work/$1 files=() steps made_by
    [[ $1 != stock ]] || return 0
    add_files --train "${1%-*}" train
    made_by=$(recipe "$(grep -v '^#' "$config")") steps=$(steps_of "$1")
    check_recipe "$run.recipe" "$made_by"
    [[ ! -e $run/done ]] || return 0
    if [[ $planning ]]; then
        [[ ! -e $run/log.jsonl ]] || steps=$((steps - $(wc -l <"$run/log.jsonl")))
        # An episode has about 750 tokens, and each costs 6 operations a weight.
        shape_of "$1" | awk -v steps="$steps" -v name="$1" '{ print steps * 750 * 6 * $2 / 1e12, "train " name }'
        return
    fi
    echo "== training $1" >&2
    keep_recipe "$run.recipe" "$made_by"
    "$exner" train "$config" --out "$run" --resume "${files[@]}" --objective "${1##*-}" --steps "$steps" \
        "${flags[@]}"
    touch "$run/done"
}

# record MODEL TARGET SCORER SHOTS: "F1 SD DRAWS" from the whole record with the most draws, or nothing.
record() {
    local file=$work/$1/$2.jsonl start="^{\"scorer\": \"$3\", \"shots\": $4,"
    local fields='[^{]*"draws": \([0-9]*\),[^{]*"f1": \([0-9.]*\), "f1_sd": \([0-9.]*\),.*}}}$'
    [[ ! -e $file ]] || sed -n "s/$start$fields/\\2 \\3 \\1/p" "$file" | sort -k3n | tail -1
}

# Types, words in a sentence, test words, and pool mentions.
size_of() {
    case $1 in
    atis) echo 45 12 9000 16000 ;; # as many mentions as 45 full types have
    movie) echo 11 21 39000 23000 ;;
    restaurant) echo 8 10 14000 15000 ;;
    mixed) echo 53 12 23000 31000 ;;
    *) echo 8 10 1000 5000 ;;
    esac
}

# cost_of MODEL TARGET SCORERS DRAWS SHOTS: in TFLOP, roughly.
cost_of() {
    echo "$(shape_of "$1") $(size_of "$2")" | awk -v scorers="$3" -v draws="$4" -v shots="$5" '{
        dim = $1; weights = $2; types = $3; words = $4; test = $5; pool = $6
        for (i = split(shots, each, ","); i > 0; i--) {
            mentions = each[i] * types / (1 + each[i] * types / pool * 2)
            if (mentions > most) most = mentions
            per_mention = scorers == "fit" ? words * 1.7e8 : scorers == "neighbor" ? words * test * 3 * dim \
                : split(scorers, unused, ",") * test * 7 * dim
            cost += draws * mentions * per_mention
        }
        encoded = most * draws / (1 + most * draws / pool) * words + test
        printf "%g", (cost + 1.3 * encoded * 2 * weights) / 1e12 }'
}

# evaluate MODEL TARGET SCORERS DRAWS SHOTS...: whichever of them have no record of that many draws.
evaluate() {
    local scorer count done_draws lacking_shots=() lacking_scorers=() files=() made_by
    train "$1"
    add_files --pool "$2" train
    add_files --test "$2" test
    made_by=$(recipe "$([[ $1 != stock ]] || echo "${STOCK:-}")")
    check_recipe "$work/$1/$2.recipe" "$made_by"
    for count in "${@:5}"; do
        for scorer in ${3//,/ }; do
            done_draws=$(record "$1" "$2" "$scorer" "$count" | cut -d' ' -f3)
            ((${done_draws:-0} < $4)) || continue
            has "$count" "${lacking_shots[@]}" || lacking_shots+=("$count")
            has "$scorer" "${lacking_scorers[@]}" || lacking_scorers+=("$scorer")
        done
    done
    ((${#lacking_shots[@]})) || return 0
    # Not the model `general`, whose corpora are too like the targets for the paper's protocol.
    [[ $1 == stock ]] && files+=(--model "${STOCK:-intfloat/e5-small-v2}") ||
        files+=(--model "$work/$1/last.h5")
    local counts scorers
    counts=$(IFS=, && echo "${lacking_shots[*]}") scorers=$(IFS=, && echo "${lacking_scorers[*]}")
    if [[ $planning ]]; then
        echo "$(cost_of "$1" "$2" "$scorers" "$4" "$counts") test $1 on $2: $scorers at $counts shots"
        return
    fi
    echo "== testing $1 on $2: $scorers at $counts shots" >&2
    keep_recipe "$work/$1/$2.recipe" "$made_by"
    echo >>"$work/$1/$2.jsonl" # ends any record that a kill cut short
    "$exner" eval --json "${files[@]}" --labels mention --drop-duplicates \
        --scorer "$scorers" --shots "$counts" --draws "$4" "${flags[@]}" >>"$work/$1/$2.jsonl"
}

# print_plan PLAN. The machine's speed is that of the encoder on a few sentences.
print_plan() {
    [[ $1 ]] || { echo "Nothing is left to run." >&2 && return; }
    local gflops
    gflops=$(seq -f 'an episode has about %g words' 200 | sed 's/$/ [a](b)/' |
        "$exner" bench --job train --model "$(setting model)" --input - --json \
        --quiet "${flags[@]}" | sed 's/.*"gflops": \([0-9.e+-]*\).*/\1/')
    awk -v gflops="$gflops" '{ minutes = $1 * 1000 / gflops / 60; all += minutes; $1 = ""
            printf "%7.1f min %s\n", minutes, $0 }
        END { printf "Expect about %d h %02d min, at the %.0f GFLOP/s measured here.\n",
            (all + 0.99) / 60, (all + 0.99) % 60, gflops }' <<<"$1" >&2
}
