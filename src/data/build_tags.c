/* The half of the span builder that takes words with tags: IOB1, IOB2, BIOES, BILOU or IO. */
#include "data/reader.h"
#include "data/tags.h"

#include <ctype.h>

static const char prefixes[] = "BIESLUM";

bool tag_has_prefix(struct field tag)
{
    return tag.length > 2 && tag.text[1] == '-' && strchr(prefixes, tag.text[0]);
}

bool tag_is_plain(struct field tag)
{
    return field_is(tag, "O") || tag_has_prefix(tag);
}

bool tag_is_several(struct field tag)
{
    for (size_t i = 1; i < tag.length; i++)
        if (strchr(",|; ", tag.text[i - 1])) {
            const struct field rest = { tag.text + i, tag.length - i };
            if (field_is(rest, "O") || (tag_has_prefix(rest) && strchr("BI", rest.text[0])))
                return true;
        }
    return false;
}

bool tag_is_misspelt(struct field tag)
{
    const char *text = tag.text, *end = text + tag.length;
    if (tag.length < 2)
        return tag.length == 0 || strchr("BIo0_-*", text[0]);
    return (strchr("BIbi", text[0]) && ispunct((unsigned char)text[1])) ||
           (strchr("BI", end[-1]) && strchr("-_", end[-2]));
}

static bool refuse_tag(struct field tag, bool may_be_bare, struct error *err)
{
    if (may_be_bare)
        return error_set(err, ERROR_INPUT,
                         "'%.*s' is not O, B-type or I-type; correct it, or give "
                         "--input-format=io if the tags are bare types",
                         SHOW(tag));
    return error_set(err, ERROR_INPUT, "'%.*s' is not O, B-type or I-type; write each tag so",
                     SHOW(tag));
}

bool reader_add_tagged(struct reader *reader, struct field word, char prefix, struct field type,
                       struct error *err)
{
    word = field_trim(word);
    if (word.length == 0) {
        reader_note(reader, NOTE_EMPTY_WORD, 1);
        reader->entity_ended |= prefix != 'I';
        return true;
    }

    uint32_t tag = TAG_OUTSIDE;
    const bool continues = prefix == 'I' || prefix == 'E';
    const bool stray = continues && reader->entity_ended;
    if (prefix != 'O' && !(reader->flags & READ_WORDS_ONLY) &&
        !(stray && reader->flags & READ_STRICT)) {
        const size_t number = reader_type(reader, type, err);
        tag = continues && !stray ? tag_inside(number) : tag_begin(number);
    }
    reader->entity_ended = prefix == 'E' || prefix == 'S';

    if (reader->words.count == 0)
        reader->first_line = reader->place.line;
    else
        reader_add_text(reader, field_of(" "), err);
    const struct word bytes = { reader->text.count, reader->text.count + word.length };
    return !err->failed && reader_add_text(reader, word, err) &&
           list_push(&reader->words, bytes, err) && list_push(&reader->tags, tag, err);
}

/* A run of one type is one entity. */
static bool add_bare(struct reader *reader, struct field word, struct field tag, struct error *err)
{
    if (reader->has_prefixes || (reader->format != INPUT_IO && tag_is_misspelt(tag)))
        return refuse_tag(tag, reader->may_be_io && !tag_is_misspelt(tag), err);
    const size_t type = reader_type(reader, tag, err), count = reader->tags.count;
    if (!reader->first_bare.file) {
        reader->first_bare = reader->place;
        reader->first_bare_type = type;
    }
    const uint32_t last = count > 0 ? reader->tags.items[count - 1] : TAG_OUTSIDE;
    const bool continues = last != TAG_OUTSIDE && tag_type(last) == type && !reader->entity_ended;
    return !err->failed && reader_add_tagged(reader, word, continues ? 'I' : 'B', tag, err);
}

bool reader_add_word(struct reader *reader, struct field word, struct field tag, struct error *err)
{
    if (field_is(tag, "O") || reader->flags & READ_WORDS_ONLY)
        return reader_add_tagged(reader, word, 'O', tag, err);
    if (reader->format != INPUT_IO && tag_is_several(tag))
        return error_set(err, ERROR_INPUT, "'%.*s' is several tags; give each word one", SHOW(tag));
    if (reader->format == INPUT_IO || !tag_has_prefix(tag))
        return add_bare(reader, word, tag, err);
    if (reader->first_bare.file) {
        reader->place = reader->first_bare;
        return refuse_tag(field_of(reader->types->items[reader->first_bare_type]),
                          reader->may_be_io, err);
    }
    reader->has_prefixes = true;
    /* Last, unit and middle are other names for end, single and inside. */
    const char prefix = "BIESESI"[strchr(prefixes, tag.text[0]) - prefixes];
    return reader_add_tagged(reader, word, prefix, (struct field){ tag.text + 2, tag.length - 2 },
                             err);
}

bool reader_end_words(struct reader *reader, struct error *err)
{
    reader->entity_ended = false;
    return tags_to_spans(&reader->spans, reader->tags.items, reader->tags.count,
                         reader->flags & READ_STRICT, err) &&
           reader_end_sentence(reader, err);
}

bool reader_check_bare_tags(const struct reader *reader, size_t first_sentence,
                            enum input_format format, struct error *err)
{
    size_t n_words = 0, n_inside = 0;
    for (size_t i = first_sentence; i < reader->corpus->count; i++) {
        const struct sentence *sentence = &reader->corpus->items[i];
        n_words += sentence->n_words;
        for (size_t s = 0; s < sentence->n_spans; s++)
            n_inside += sentence->spans[s].end - sentence->spans[s].first;
    }
    if (!reader->first_bare.file || reader->format_given || 3 * n_inside <= 2 * n_words)
        return true;
    const struct field example = field_of(reader->types->items[reader->first_bare_type]);
    if (n_inside == n_words)
        return error_set(err, ERROR_INPUT,
                         "no O, B- or I- here, so those such as '%.*s' may not be entity tags; %s",
                         SHOW(example),
                         format == INPUT_PAIR ? "check which file is which"
                                              : "give a file in which other words have O");
    return error_set(err, ERROR_INPUT,
                     "few O and no B- or I- here, so those such as '%.*s' may not be entity tags; "
                     "if they are, give --input-format=%s",
                     SHOW(example), input_format_names[format]);
}
