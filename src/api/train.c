/* exner_train(): the command's run, on one rank. */
#include "api/library.h"
#include "base/threads.h"
#include "engine/compute.h"
#include "report/run_page.h"
#include "train/run.h"
#include "train/run_advice.h"

#include <locale.h>

/* A run writes its numbers in the C locale, and the caller's function runs in the caller's. */
struct watcher {
    struct listener listener;
    locale_t callers_locale;
    volatile sig_atomic_t cancelled;
};

static bool tell(struct watcher *watcher, exner_progress progress)
{
    if (watcher->listener.function && !watcher->cancelled) {
        const locale_t own = uselocale(watcher->callers_locale);
        watcher->cancelled = !watcher->listener.function(watcher->listener.context, &progress);
        uselocale(own);
    }
    return !watcher->cancelled;
}

static bool on_progress(void *watcher, const char *task, double done, double total)
{
    return tell(watcher, (exner_progress){ task, done, total, -1, -1, NULL });
}

static void on_warning(void *context, const char *message)
{
    struct watcher *watcher = context;
    const struct adviser adviser = library_adviser(&watcher->listener);
    const locale_t own = uselocale(watcher->callers_locale);
    if (adviser.warn)
        adviser.warn(adviser.context, message);
    uselocale(own);
}

static void on_start(void *watcher, const struct trainer *trainer)
{
    advise_on_run(trainer, (struct adviser){ on_warning, watcher, .for_library = true });
}

static void on_step(void *watcher, const struct step_report *report)
{
    tell(watcher, (exner_progress){ "training", (double)report->step, (double)report->steps,
                                    report->loss, report->dev_f1, NULL });
}

/* An array that ends with NULL, like the one given. */
static const struct dataset **datasets_of(const exner_corpus *const *corpora, struct arena *arena,
                                          struct error *err)
{
    size_t count = 0;
    while (corpora && corpora[count])
        count++;
    const struct dataset **datasets = arena_alloc(arena, count + 1, sizeof(struct dataset *), err);
    for (size_t i = 0; datasets && i < count; i++)
        datasets[i] = &corpora[i]->dataset;
    return datasets;
}

static void run(struct train_settings *settings, struct compute compute, struct listener listener,
                struct error *err)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    const struct device *dev =
        plain || error_out_of_memory(err) ? compute_open(compute, err) : NULL;
    if (dev) {
        struct watcher watcher = { listener, .callers_locale = uselocale(plain) };
        const struct train_hooks hooks = {
            .loading.progress = { on_progress, &watcher },
            .on_start = on_start,
            .on_step = on_step,
            .context = &watcher,
            .on_end = run_page_write,
            .stop = &watcher.cancelled,
        };
        const size_t callers_threads = threads_use(compute.threads);
        size_t step;
        char verdict[VERDICT_SIZE];
        settings->reading.warn = on_warning;
        settings->reading.context = &watcher;
        if (train(&step, settings, dev, &ONE_RANK, &hooks, err) && listener.takes_warnings &&
            run_verdict(verdict, settings->out, err) && *verdict)
            on_warning(&watcher, verdict);
        threads_use(callers_threads);
        uselocale(watcher.callers_locale);
    }
    compute_close(dev);
    if (plain)
        freelocale(plain);
}

bool exner_train(const exner_corpus *const *train, const exner_corpus *const *dev,
                 const char *const *settings, exner_progress_fn *progress, void *context,
                 exner_error *error)
{
    static const struct option_spec config_options[] = { { "config", OPTION_TEXT, .offset = 0 },
                                                         { 0 } };
    struct error err = { 0 };
    struct options options = { 0 };
    struct compute compute = { .training = true };
    const char *config = NULL;
    struct listener listener = { progress, .context = context };
    struct train_settings own = { .given_train = datasets_of(train, &options.arena, &err),
                                  .given_dev = datasets_of(dev, &options.arena, &err) };
    options_add(&options, sitting_options, &own);
    options_add(&options, file_options, &own);
    options_add(&options, recipe_options, &own);
    options_add(&options, read_options, &own.reading);
    options_add(&options, compute_options, &compute);
    options_add(&options, config_options, &config);
    options_add(&options, listener_options, &listener);
    if (options_read_pairs(&options, settings, &err) &&
        train_settings_finish(&own, &options, config, &err))
        run(&own, compute, listener, &err);
    options_free(&options);
    return library_report(error, &err);
}
