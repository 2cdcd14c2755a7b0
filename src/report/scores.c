#include "report/scores.h"

#include "report/terminal.h"

#include <string.h>

static json_t *summary_json(struct summary s)
{
    return json_pack("{sf sf sf sf sI sf}", "f1", json_round(s.mean.f1, 4), "f1_sd",
                     json_round(s.f1_sd, 4), "precision", json_round(s.mean.precision, 4), "recall",
                     json_round(s.mean.recall, 4), "gold", (json_int_t)s.gold, "predicted",
                     json_round(s.predicted, 2));
}

json_t *scores_json(const struct tally *tallies, size_t n_draws, const struct names *types)
{
    json_t *json = summary_json(tally_summary(tallies, n_draws, types->count, NOT_FOUND));
    json_t *by_type = json_object();
    for (size_t type = 0; type < types->count; type++) {
        const struct summary summary = tally_summary(tallies, n_draws, types->count, type);
        if (summary.gold > 0 || summary.predicted > 0)
            json_put(&by_type, types->items[type], summary_json(summary));
    }
    json_put(&json, "types", by_type);
    return json;
}

static void write_row(FILE *out, const char *name, struct summary s, size_t n_draws)
{
    fprintf(out, "%9.2f %7.2f %7.2f", s.mean.precision, s.mean.recall, s.mean.f1);
    if (n_draws > 1)
        fprintf(out, " ± %5.2f", s.f1_sd);
    fprintf(out, " %9zu  ", s.gold);
    terminal_write(out, name, strlen(name));
    fputc('\n', out);
}

void scores_table(FILE *out, const struct tally *tallies, size_t n_draws, const struct names *types)
{
    fprintf(out, "precision  recall      F1%s  entities  type\n", n_draws > 1 ? "      sd" : "");
    for (size_t type = 0; type < types->count; type++) {
        const struct summary summary = tally_summary(tallies, n_draws, types->count, type);
        if (summary.gold > 0 || summary.predicted > 0)
            write_row(out, types->items[type], summary, n_draws);
    }
    write_row(out, "(all)", tally_summary(tallies, n_draws, types->count, NOT_FOUND), n_draws);
}
