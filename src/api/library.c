#include "api/library.h"

#include "base/version.h"

/* The released exner_error has only its message, so the kind is that array's last byte. */
#define KIND_BYTE (sizeof(exner_error) - 1)

const char *exner_version(void)
{
    return EXNER_VERSION;
}

bool library_report(exner_error *to, const struct error *err)
{
    static const exner_kind kinds[] = {
        [ERROR_NONE] = EXNER_OK,
        [ERROR_SETTING] = EXNER_ERROR_SETTING,
        [ERROR_USAGE] = EXNER_ERROR_SETTING,
        [ERROR_INPUT] = EXNER_ERROR_INPUT,
        [ERROR_FILE] = EXNER_ERROR_FILE,
        [ERROR_MODEL] = EXNER_ERROR_MODEL,
        [ERROR_NETWORK] = EXNER_ERROR_NETWORK,
        [ERROR_DEVICE] = EXNER_ERROR_DEVICE,
        [ERROR_MEMORY] = EXNER_ERROR_MEMORY,
        [ERROR_NOT_FOUND] = EXNER_ERROR_NOT_FOUND,
        [ERROR_NUMERIC] = EXNER_ERROR_NUMERIC,
        [ERROR_CANCELLED] = EXNER_ERROR_CANCELLED,
    };
    if (to && err->failed) {
        snprintf(to->message, KIND_BYTE, "%.*s", (int)KIND_BYTE - 1, err->library_message);
        to->message[KIND_BYTE] = (char)kinds[err->kind];
    }
    return !err->failed;
}

exner_kind exner_error_kind(const exner_error *error)
{
    return (exner_kind)error->message[KIND_BYTE];
}

const struct option_spec listener_options[] = {
    { "warn", OPTION_SWITCH, .offset = offsetof(struct listener, takes_warnings) },
    { 0 },
};

static bool tell_listener(void *context, const char *task, double done, double total)
{
    const struct listener *listener = context;
    return listener->function(listener->context,
                              &(exner_progress){ task, done, total, -1, -1, NULL });
}

struct progress library_progress(struct listener *listener)
{
    return (struct progress){ listener->function ? tell_listener : NULL, listener };
}

static void warn_listener(void *context, const char *message)
{
    const struct listener *listener = context;
    listener->function(listener->context, &(exner_progress){ "warning", 0, 1, -1, -1, message });
}

struct adviser library_adviser(struct listener *listener)
{
    const bool listens = listener->function && listener->takes_warnings;
    return (struct adviser){ listens ? warn_listener : NULL, listener, .for_library = true };
}

bool library_read_text(struct dataset *dataset, const char *text, const exner_mark *marks,
                       size_t n_marks, struct error *err)
{
    struct mark *ours =
        marks ? arena_alloc(&dataset->corpus.arena, n_marks, sizeof *ours, err) : NULL;
    for (size_t i = 0; ours && i < n_marks; i++)
        ours[i] = (struct mark){ marks[i].start, marks[i].end, marks[i].label };
    return !err->failed &&
           corpus_add_text(&dataset->corpus, &dataset->types, text, ours, n_marks, err);
}

static void keep_warning(void *warning, const char *message)
{
    exner_error *to = warning;
    snprintf(to->message, KIND_BYTE, "%s", message);
    to->message[KIND_BYTE] = EXNER_OK;
}

void library_warn(exner_error *warning, const char *message)
{
    if (warning)
        keep_warning(warning, message);
}

void library_catch_warning(struct read_settings *reading, exner_error *warning)
{
    reading->warn = warning ? keep_warning : NULL;
    reading->context = warning;
    library_warn(warning, "");
}

bool library_check_text(const char *text, const char *what, struct error *err)
{
    return text || error_set(err, ERROR_SETTING, "%s is NULL; give a string", what);
}

bool library_read_file(struct dataset *dataset, const char *path, struct read_settings reading,
                       exner_error *warning, struct error *err)
{
    library_catch_warning(&reading, warning);
    return library_check_text(path, "the path", err) &&
           corpus_read(&dataset->corpus, &dataset->types, path, &reading, READ_PLAIN_TOO, err);
}

exner_mark library_mark(const struct sentence *sentence, struct span span,
                        const struct names *types)
{
    if (span.first == span.end)
        return (exner_mark){ 0 };
    return (exner_mark){ sentence->words[span.first].start, sentence->words[span.end - 1].end,
                         types->items[span.type] };
}

exner_example *library_show_examples(struct listing *listing, struct error *err)
{
    struct corpus *corpus = &listing->examples.corpus;
    exner_example *shown = arena_alloc(&corpus->arena, corpus->count, sizeof *shown, err);
    exner_mark *marks = arena_alloc(&corpus->arena, corpus_count_spans(corpus), sizeof *marks, err);
    if (!shown || !marks)
        return NULL;
    for (size_t i = 0; i < corpus->count; i++) {
        const struct sentence *s = &corpus->items[i];
        shown[i] = (exner_example){ listing->ids[i], s->text, marks, s->n_spans, s->file, s->line };
        for (size_t m = 0; m < s->n_spans; m++)
            *marks++ = library_mark(s, s->spans[m], &listing->examples.types);
    }
    return shown;
}
