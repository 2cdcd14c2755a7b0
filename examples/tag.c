/* Finds games and devices from three examples, and says which example each came from.
 *
 *     cc tag.c $(pkg-config --cflags --libs exner) -o tag && ./tag [MODEL]
 */
#include <exner.h>
#include <stdio.h>

static const char *const examples[] = {
    "I cannot play [Minecraft](game) on my [Xbox One](device)",
    "My [PlayStation 5](device) crashes when I start [Elden Ring](game)",
    "Is [Rocket League](game) still supported on the [Nintendo Switch](device)?",
};

static void show(const exner_result *result, const char *text)
{
    const exner_entity *entity;
    for (size_t i = 0; (entity = exner_entity_at(result, 0, i)); i++) {
        printf("%.*s: %s", (int)(entity->end - entity->start), text + entity->start, entity->label);
        const exner_contribution *first = exner_contribution_at(entity, 0);
        if (first)
            printf(", like %.*s", (int)(first->end - first->start), first->text + first->start);
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    const char *text = "I cannot play Halo on my Steam Deck";
    const char *const settings[] = { "explain=true", NULL };
    exner_error error;

    exner_model *model = exner_model_open(argc > 1 ? argv[1] : NULL, NULL, &error);
    exner_tagger *tagger = model ? exner_tagger_new(model, settings, &error) : NULL;
    bool ok = tagger != NULL;
    for (size_t i = 0; ok && i < sizeof examples / sizeof *examples; i++)
        ok = exner_add_marked(tagger, examples[i], &error);

    exner_result *result = ok ? exner_tag(tagger, &text, 1, &error) : NULL;
    const int status = result ? 0 : 1;
    if (result)
        show(result, text);
    else
        fprintf(stderr, "%s\n", error.message);

    exner_result_free(result);
    exner_tagger_free(tagger);
    exner_model_close(model);
    return status;
}
