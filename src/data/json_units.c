#include "data/json_units.h"

#include "base/text.h"

#include <stdlib.h>

bool ruler_set(struct ruler *ruler, struct field text, struct error *err)
{
    struct size_list *points = &ruler->code_points, *utf16 = &ruler->utf16;
    ruler->text = text;
    ruler->first_emoji = strcspn(text.text, FOUR_BYTE_LEADS);
    points->count = utf16->count = 0;
    if (!list_reserve(points, text.length + 1, err) || !list_reserve(utf16, text.length + 1, err))
        return false;
    for (size_t at = 0; at <= text.length; at++) {
        const unsigned char byte = (unsigned char)text.text[at];
        if ((byte & 0xc0) != 0x80)
            points->items[points->count++] = utf16->items[utf16->count++] = at;
        if (byte >= 0xf0)
            utf16->items[utf16->count++] = NOT_FOUND;
    }
    return true;
}

size_t ruler_length(const struct ruler *ruler, enum offset_unit unit)
{
    return unit == OFFSETS_WORDS   ? ruler->tokens.count
           : unit == OFFSETS_BYTES ? ruler->text.length
           : unit == OFFSETS_UTF16 ? ruler->utf16.count - 1
                                   : ruler->code_points.count - 1;
}

static size_t byte_at(const struct ruler *ruler, enum offset_unit unit, size_t offset)
{
    if (unit == OFFSETS_BYTES)
        return (ruler->text.text[offset] & 0xc0) == 0x80 ? NOT_FOUND : offset;
    return (unit == OFFSETS_UTF16 ? ruler->utf16 : ruler->code_points).items[offset];
}

bool ruler_locate(struct word *bytes, const struct ruler *ruler, struct counting counting,
                  struct written_span span)
{
    const size_t end = span.end + counting.is_inclusive;
    if (span.start > span.end || span.end == NOT_FOUND || end > ruler_length(ruler, counting.unit))
        return false;
    if (counting.unit != OFFSETS_WORDS) {
        *bytes = (struct word){ byte_at(ruler, counting.unit, span.start),
                                byte_at(ruler, counting.unit, end) };
        return bytes->start != NOT_FOUND && bytes->end != NOT_FOUND;
    }
    if (span.start == end)
        return false;
    *bytes =
        (struct word){ ruler->tokens.items[span.start].start, ruler->tokens.items[end - 1].end };
    return true;
}

/* Tools trim what they quote, and Label Studio writes a line break in it as \n. */
static size_t skip_spacing(struct field text, size_t at)
{
    for (size_t next = at; at < text.length; at = next)
        if (text.text[at] == '\\' && at + 1 < text.length && text.text[at + 1] == 'n')
            next += 2;
        else if (!text_is_space(text_next(text.text, text.length, &next)))
            break;
    return at;
}

bool ruler_matches(const struct ruler *ruler, struct word bytes, struct field quote)
{
    const struct field slice = { ruler->text.text + bytes.start, bytes.end - bytes.start };
    for (size_t i = 0, j = 0;; i++, j++) {
        i = skip_spacing(slice, i);
        j = skip_spacing(quote, j);
        if (i == slice.length || j == quote.length || slice.text[i] != quote.text[j])
            return i == slice.length && j == quote.length;
    }
}

void ruler_free(struct ruler *ruler)
{
    free(ruler->code_points.items);
    free(ruler->utf16.items);
    free(ruler->tokens.items);
}

const char *unit_in_words(enum offset_unit unit)
{
    static const char *const words[] = { [OFFSETS_CODE_POINTS] = "code points",
                                         [OFFSETS_UTF16] = "UTF-16 units",
                                         [OFFSETS_BYTES] = "bytes",
                                         [OFFSETS_WORDS] = "words" };
    return words[unit];
}

/* From the likeliest to the least. */
static const struct counting countings[N_COUNTINGS] = {
    { OFFSETS_CODE_POINTS, false }, { OFFSETS_UTF16, false }, { OFFSETS_BYTES, false },
    { OFFSETS_CODE_POINTS, true },  { OFFSETS_UTF16, true },  { OFFSETS_BYTES, true },
    { OFFSETS_WORDS, false },       { OFFSETS_WORDS, true },
};

static unsigned bit_of(struct counting counting)
{
    unsigned i = 0;
    while (countings[i].unit != counting.unit || countings[i].is_inclusive != counting.is_inclusive)
        i++;
    return 1u << i;
}

bool ruler_fits_words(const struct ruler *ruler, const struct word_list *words, struct word bytes)
{
    const char *text = ruler->text.text;
    struct word trimmed = bytes;
    text_trim(text, &trimmed.start, &trimmed.end);
    return bytes.start < bytes.end && trimmed.start == bytes.start && trimmed.end == bytes.end &&
           !words_are_cut_at(words, text, bytes.start, true) &&
           !words_are_cut_at(words, text, bytes.end, true);
}

/* An entity's own text is the best evidence, and failing that the edges of words. */
void unit_survey_add(struct unit_survey *survey, const struct ruler *ruler,
                     const struct word_list *words, struct written_span span, struct place place)
{
    const struct field quote = span.quote.text ? span.quote : span.name;
    unsigned inside = 0, quoted = 0, whole = 0;
    for (unsigned i = 0; i < N_COUNTINGS; i++) {
        struct word bytes;
        if (!ruler_locate(&bytes, ruler, countings[i], span))
            continue;
        inside |= 1u << i;
        quoted |= (unsigned)(quote.text && ruler_matches(ruler, bytes, quote)) << i;
        whole |=
            (unsigned)(countings[i].unit == OFFSETS_WORDS || ruler_fits_words(ruler, words, bytes))
            << i;
    }
    const bool is_quoted = span.quote.text || quoted;
    const unsigned fits = is_quoted ? quoted : whole;
    if (survey->n_entities[fits]++ == 0)
        survey->first[fits] = place;
    survey->n_unquoted += !is_quoted;
    survey->refuted |= ~(is_quoted ? quoted : inside);
}

/* The entities that fit all of one set of countings and none of another. */
static size_t count_fits(const struct unit_survey *survey, unsigned all, unsigned none,
                         struct place *first)
{
    size_t count = 0;
    for (unsigned fits = 0; fits < COUNT(survey->n_entities); fits++) {
        if ((fits & all) != all || fits & none || survey->n_entities[fits] == 0)
            continue;
        if (first && (count == 0 || survey->first[fits].record < first->record))
            *first = survey->first[fits];
        count += survey->n_entities[fits];
    }
    return count;
}

int unit_survey_compare(const struct unit_survey *survey, struct counting a, struct counting b)
{
    const size_t n_a = count_fits(survey, bit_of(a), 0, NULL),
                 n_b = count_fits(survey, bit_of(b), 0, NULL);
    return (n_a > n_b) - (n_a < n_b);
}

/* People do mark parts of words. One such mark may fit an inclusive end by chance, and any small
 * offsets fit words. */
static bool is_clearly_better(const struct unit_survey *survey, struct counting other,
                              struct counting own)
{
    const size_t n_gained = count_fits(survey, bit_of(other), bit_of(own), NULL);
    const size_t n_lost = count_fits(survey, bit_of(own), bit_of(other), NULL);
    const bool is_far = other.is_inclusive != own.is_inclusive || other.unit == OFFSETS_WORDS;
    if (other.unit == OFFSETS_WORDS && own.unit != OFFSETS_WORDS &&
        (survey->refuted & bit_of(other) || 2 * n_gained < count_fits(survey, 0, 0, NULL)))
        return false;
    return n_gained > 4 * n_lost && (n_gained > 1 || !is_far || survey->refuted & bit_of(own));
}

static bool refuse_end(bool is_inclusive, bool may_stay, struct error *err)
{
    const char *end = offset_end_names[END_EXCLUSIVE + is_inclusive];
    if (!may_stay)
        return error_set(err, ERROR_INPUT,
                         "the offsets fit the text only if their ends are %s; give --offset-end=%s",
                         end, end);
    return error_set(
        err, ERROR_INPUT,
        "the offsets fit the words only if their ends are %s; give --offset-end=%s, or "
        "--offset-end=%s if the entities do cut words",
        end, end, offset_end_names[END_EXCLUSIVE + !is_inclusive]);
}

static bool refuse_counting(const struct unit_survey *survey, struct counting other,
                            struct counting own, struct error *err)
{
    const bool may_stay = !(survey->refuted & bit_of(own));
    const char *unit = offset_unit_names[other.unit], *units = unit_in_words(other.unit);
    const char *end = offset_end_names[END_EXCLUSIVE + other.is_inclusive];
    if (other.unit == own.unit)
        return refuse_end(other.is_inclusive, may_stay, err);
    if (other.is_inclusive != own.is_inclusive)
        return error_set(err, ERROR_INPUT,
                         "the offsets fit the words only if they count %s, and their ends are %s; "
                         "give --offset-unit=%s --offset-end=%s",
                         units, end, unit, end);
    if (other.unit == OFFSETS_WORDS && !other.is_inclusive &&
        unit_survey_compare(survey, other, (struct counting){ OFFSETS_WORDS, true }) == 0)
        return error_set(err, ERROR_INPUT,
                         "the offsets seem to count words; give --offset-unit=words, and if an end "
                         "is its entity's last word, add --offset-end=inclusive");
    if (!may_stay)
        return error_set(err, ERROR_INPUT,
                         "the offsets fit the text only if they count %s; give --offset-unit=%s",
                         units, unit);
    return error_set(err, ERROR_INPUT,
                     "the offsets fit the words only if they count %s; give --offset-unit=%s, or "
                     "--offset-unit=%s if the entities do cut words",
                     units, unit, offset_unit_names[own.unit]);
}

/* What the user has said stands, unless it cannot be. */
static bool is_open(const struct unit_survey *survey, const struct read_settings *given,
                    struct counting other, struct counting own)
{
    const bool keeps_end = other.is_inclusive == own.is_inclusive && other.unit != OFFSETS_WORDS;
    return survey->refuted & bit_of(own) ||
           ((!given->offset_unit || other.unit == own.unit) && (!given->offset_end || keeps_end));
}

bool unit_survey_settle(const struct unit_survey *survey, struct counting *counting,
                        struct reader *reader, struct error *err)
{
    const struct read_settings *given = reader->settings;
    /* The flags cover all of a command's files, and those that exner wrote quote each entity. */
    if (survey->n_unquoted == 0 && !(survey->refuted & bit_of(*counting)))
        return true;
    if (given->offset_unit)
        counting->unit = (enum offset_unit)given->offset_unit;
    if (given->offset_end)
        counting->is_inclusive = given->offset_end == END_INCLUSIVE;
    const struct counting *best = NULL;
    for (const struct counting *other = countings; other < countings + N_COUNTINGS; other++) {
        if (best && best->unit != OFFSETS_WORDS && other->unit == OFFSETS_WORDS)
            break;
        if (is_open(survey, given, *other, *counting) &&
            is_clearly_better(survey, *other, *counting) &&
            (!best || unit_survey_compare(survey, *other, *best) > 0))
            best = other;
    }
    if (!best)
        return true;
    count_fits(survey, bit_of(*best), bit_of(*counting), &reader->place);
    return refuse_counting(survey, *best, *counting, err);
}
