#include "taggers.h"

exner_error error;
const char *const texts[] = { "Ana met Bo in Oslo last June", "", "Zoë flew to New Rome",
                              "hi Quillfeather" };

bool describe(char text[2048], exner_tagger *tagger)
{
    exner_result *result = exner_tag(tagger, texts, COUNT(texts), NULL);
    const exner_entity *e;
    int used = 0;
    *text = '\0';
    for (size_t t = 0; result && t < COUNT(texts); t++)
        for (size_t i = 0; (e = exner_entity_at(result, t, i)); i++)
            used += snprintf(text + used, 2048 - used, "%.*s/%s/%a ", (int)(e->end - e->start),
                             texts[t] + e->start, e->label, e->score);
    const bool ok = result != NULL;
    exner_result_free(result);
    return ok;
}

const char *found_by(exner_tagger *tagger)
{
    char *text = zeros(2048, 1);
    assert_true(describe(text, tagger));
    return text;
}

exner_model *open_tiny(const char *setting)
{
    exner_model *model = exner_model_open(TINY, SETTINGS(setting), &error);
    assert_done(model);
    return model;
}

exner_tagger *tagger_with_episode(exner_model *model, const char *setting)
{
    exner_tagger *tagger = exner_tagger_new(model, SETTINGS("threshold=0.04", setting), &error);
    size_t count;
    assert_done(tagger && exner_add_file(tagger, EPISODE, &count, NULL, &error) == 1);
    assert_int_equal(count, 7);
    return tagger;
}
