#include "report/run_page.h"

#include "base/json.h"
#include "base/outfile.h"
#include "base/text.h"
#include "report/html.h"
#include "report/plot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MOST_REACH 2000 /* steps on each side of the one that is smoothed */

enum curve { LOSS, DEV_F1, RATE, GRAD_NORM, N_CURVES };

static const char *const curve_keys[N_CURVES] = { "loss", "dev_f1", "lr", "grad_norm" };

struct run {
    struct point_list curves[N_CURVES];
    double step, tokens;
    struct text_list settings; /* names and values in turn */
    struct arena arena;
};

typedef bool line_reader(struct run *run, const char *line, size_t length, struct error *err);

/* Not base/lines.h: a path in config.ini need not be UTF-8, and a last line that has no end yet
 * must be left out. */
static bool read_lines(struct run *run, const char *folder, const char *name, line_reader *read,
                       struct error *err)
{
    char path[PATH_MAX], *line = NULL;
    if (!path_format(path, err, "%s/%s", folder, name))
        return false;
    FILE *file = fopen(path, "rb");
    size_t capacity = 0, number = 1;
    for (ssize_t length; file && !err->failed && (length = getline(&line, &capacity, file)) > 0;
         number++)
        if (line[length - 1] == '\n' && !read(run, line, (size_t)length - 1, err))
            error_prefix(err, "%s:%zu", path, number);
    if (!file || ferror(file))
        error_set(err, ERROR_FILE, "%s: cannot read (%s); give a folder that `exner train` wrote",
                  path, strerror(errno));
    if (file)
        fclose(file);
    free(line);
    return !err->failed;
}

static bool read_step(struct run *run, const char *line, size_t length, struct error *err)
{
    json_t *record = json_loadb(line, length, JSON_DECODE_INT_AS_REAL, NULL);
    const json_t *step = json_object_get(record, "step");
    if (!json_is_number(step))
        error_set(err, ERROR_INPUT, "not a JSON record with a \"step\"; mend or remove the line");
    run->step = json_number_value(step);
    run->tokens += json_number_value(json_object_get(record, "tokens"));
    const json_t *start = json_object_get(record, "start_dev_f1");
    const struct point before = { 0, json_number_value(start), 0 };
    bool ok =
        !err->failed && (!json_is_number(start) || list_push(&run->curves[DEV_F1], before, err));
    for (size_t i = 0; ok && i < N_CURVES; i++) {
        const json_t *value = json_object_get(record, curve_keys[i]);
        const struct point point = { run->step, json_number_value(value), 0 };
        ok = !json_is_number(value) || list_push(&run->curves[i], point, err);
    }
    json_decref(record);
    return !err->failed;
}

static bool keep_trimmed(struct run *run, const char *line, size_t start, size_t end,
                         struct error *err)
{
    text_trim(line, &start, &end);
    const char *copy = arena_string(&run->arena, line + start, end - start, err);
    return copy && list_push(&run->settings, copy, err);
}

/* Any `key = value`, as it is written. */
static bool read_setting(struct run *run, const char *line, size_t length, struct error *err)
{
    const size_t equals = strcspn(line, "=#;");
    return line[equals] != '=' || (keep_trimmed(run, line, 0, equals, err) &&
                                   keep_trimmed(run, line, equals + 1, length, err));
}

/* Each y becomes the mean of those within `reach`. The window is centred, so the curve does not
 * lag. */
static void smooth(struct point *smoothed, const struct point_list *curve, size_t reach)
{
    double sum = 0;
    for (size_t i = 0, first = 0, end = 0; i < curve->count; i++) {
        for (; end < min_size(i + reach + 1, curve->count); end++)
            sum += curve->items[end].y;
        for (; first + reach < i; first++)
            sum -= curve->items[first].y;
        smoothed[i] = (struct point){ curve->items[i].x, sum / (double)(end - first), 0 };
    }
}

static void write_curve(FILE *out, const char *title, const struct point_list *curve)
{
    const struct series series = { NULL, curve->items, curve->count, SERIES_LINE };
    if (curve->count > 0)
        plot_write(out, &(struct plot){ title, "step", &series, .n_series = 1 });
}

static void write_noisy_curve(FILE *out, const char *title, const struct point_list *curve,
                              struct error *err)
{
    const size_t reach = min_size(curve->count / 30, MOST_REACH);
    struct arena arena = { 0 };
    struct point *smoothed =
        reach ? arena_alloc(&arena, curve->count, sizeof *smoothed, err) : NULL;
    char name[48];
    snprintf(name, sizeof name, "mean of %zu steps", 2 * reach + 1);
    const struct series series[] = {
        { "each step", curve->items, curve->count, SERIES_FAINT },
        { name, smoothed, curve->count, SERIES_LINE },
    };
    if (smoothed) {
        smooth(smoothed, curve, reach);
        plot_write(out, &(struct plot){ title, "step", series, .n_series = COUNT(series) });
    } else {
        write_curve(out, title, curve);
    }
    arena_free(&arena);
}

/* The first of equals is the best, as it is for best.h5. */
static const struct point *best_of(const struct point_list *curve)
{
    const struct point *best = curve->items;
    for (size_t i = 1; i < curve->count; i++)
        if (curve->items[i].y > best->y)
            best = &curve->items[i];
    return best;
}

/* Leaves the text empty unless the last validation was worse than that of step 0. */
static void judge(char text[VERDICT_SIZE], const struct point_list *curve)
{
    *text = '\0';
    if (curve->count == 0 || curve->items->x > 0)
        return;
    const double start = curve->items->y, last = curve->items[curve->count - 1].y;
    if (last < start)
        snprintf(text, VERDICT_SIZE, "dev F1 fell from %.2f before training to %.2f; %s", start,
                 last,
                 best_of(curve)->x > 0
                     ? "use best.h5, which is better than both"
                     : "no step beat the starting model, so keep that one, or train on more "
                       "sentences or at a lower --lr");
}

static void write_dev_curve(FILE *out, const struct point_list *curve)
{
    if (curve->count == 0)
        return;
    const struct point *best = best_of(curve);
    char title[96];
    snprintf(title, sizeof title, "Dev F1: best %.2f at step %.10g", best->y, best->x);
    const struct series series = { NULL, curve->items, curve->count, SERIES_MARKED };
    plot_write(out, &(struct plot){ title, "step", &series, 1, .percent = true, .ringed = best });
}

static void write_page(FILE *out, const struct run *run, const char *folder, struct error *err)
{
    html_begin(out, "Training run", folder);
    if (run->step > 0)
        fprintf(out, "<p>Up to step %.0f, after %.0f tokens.</p>\n", run->step, run->tokens);
    else
        fputs("<p>No step has been taken.</p>\n", out);
    char verdict[VERDICT_SIZE];
    judge(verdict, &run->curves[DEV_F1]);
    if (*verdict)
        fprintf(out, "<p><strong>Warning:</strong> %s.</p>\n", verdict);
    fputs("<div class=\"plots\">\n", out);
    write_noisy_curve(out, "Loss", &run->curves[LOSS], err);
    write_dev_curve(out, &run->curves[DEV_F1]);
    write_noisy_curve(out, "Gradient norm, before clipping", &run->curves[GRAD_NORM], err);
    write_curve(out, "Learning rate", &run->curves[RATE]);
    fputs("</div>\n<h2>Settings</h2>\n<dl>\n", out);
    for (size_t i = 0; i < run->settings.count; i += 2)
        html_setting(out, run->settings.items[i], run->settings.items[i + 1]);
    fputs("</dl>\n", out);
    html_end(out);
}

static void free_run(struct run *run)
{
    for (size_t i = 0; i < N_CURVES; i++)
        free(run->curves[i].items);
    free(run->settings.items);
    arena_free(&run->arena);
}

bool run_page_write(const char *folder, struct error *err)
{
    struct run run = { 0 };
    struct outfile file;
    char path[PATH_MAX];
    if (read_lines(&run, folder, "log.jsonl", read_step, err) &&
        read_lines(&run, folder, "config.ini", read_setting, err) &&
        path_format(path, err, "%s/report.html", folder) && outfile_begin(&file, path, err)) {
        write_page(file.stream, &run, folder, err);
        outfile_finish(&file, err);
    }
    free_run(&run);
    return !err->failed;
}

bool run_verdict(char text[VERDICT_SIZE], const char *folder, struct error *err)
{
    struct run run = { 0 };
    read_lines(&run, folder, "log.jsonl", read_step, err);
    judge(text, &run.curves[DEV_F1]);
    free_run(&run);
    return !err->failed;
}
