#include "data/write.h"

#include "base/json.h"
#include "base/text.h"

void write_conll(FILE *out, const struct sentence *sentence, const struct span *spans,
                 size_t n_spans, const struct names *types)
{
    for (size_t i = 0, next = 0; i < sentence->n_words; i++) {
        const struct word word = sentence->words[i];
        fwrite(sentence->text + word.start, 1, word.end - word.start, out);
        if (next < n_spans && spans[next].end == i)
            next++;
        if (next < n_spans && spans[next].first <= i)
            fprintf(out, "\t%c-%s\n", spans[next].first == i ? 'B' : 'I',
                    types->items[spans[next].type]);
        else
            fputs("\tO\n", out);
    }
    fputc('\n', out);
}

bool write_jsonl(FILE *out, const struct sentence *sentence, const struct span *spans,
                 size_t n_spans, const struct names *types, struct error *err)
{
    json_t *entities = json_array();
    size_t byte = 0, code_point = 0; /* of the last start, so that a long line is counted once */
    for (size_t i = 0; i < n_spans; i++) {
        const size_t start = sentence->words[spans[i].first].start;
        const size_t length = sentence->words[spans[i].end - 1].end - start;
        const char *text = sentence->text + start;
        code_point += text_count_code_points(sentence->text + byte, start - byte);
        byte = start;
        const size_t end = code_point + text_count_code_points(text, length);
        json_push(&entities, json_pack("{sI sI ss% ss sf}", "start", (json_int_t)code_point, "end",
                                       (json_int_t)end, "text", text, length, "label",
                                       types->items[spans[i].type], "score",
                                       json_round((double)spans[i].score, 4)));
    }
    return json_write_line(out, json_pack("{ss so}", "text", sentence->text, "entities", entities),
                           err);
}
