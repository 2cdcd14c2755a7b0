#include "train/data.h"

#include <stdlib.h>

/* On failure: NULL. */
static struct named_data *add_data(struct data_list *list, const char *name, struct error *err)
{
    const struct named_data empty = { .name = name };
    return list_push(list, empty, err) ? &list->items[list->count - 1] : NULL;
}

static bool read_files(struct data_list *list, const struct option_files *files, bool joined,
                       const struct read_settings *reading, struct error *err)
{
    const size_t n_files = joined ? files->count : 1;
    for (size_t i = 0; i < files->count; i += n_files) {
        struct named_data *data = add_data(list, files->items[i], err);
        if (!data || !corpus_read_labelled(&data->dataset.corpus, &data->dataset.types,
                                           files->items + i, n_files, reading, 0, err))
            return false;
        data->n_files = n_files;
    }
    return true;
}

static bool copy_given(struct data_list *list, const struct dataset *const *given, bool joined,
                       const char *role, struct error *err)
{
    for (size_t i = 0; given && given[i]; i++) {
        if (corpus_count_spans(&given[i]->corpus) == 0)
            return error_set(err, ERROR_INPUT,
                             "%s[%zu]: no entity is marked; give a corpus with marks", role, i);
        struct named_data *data = joined && list->count > 0
                                      ? list->items
                                      : add_data(list, given[i]->corpus.items[0].file, err);
        if (!data || !dataset_append(&data->dataset, given[i], err))
            return false;
        data->n_files++;
    }
    return true;
}

bool training_data_read(struct training_data *data, const struct train_settings *settings,
                        struct error *err)
{
    const bool joined = is_supervised(settings);
    return read_files(&data->train, &settings->train, joined, &settings->reading, err) &&
           copy_given(&data->train, settings->given_train, joined, "train", err) &&
           read_files(&data->dev, &settings->dev, false, &settings->reading, err) &&
           copy_given(&data->dev, settings->given_dev, false, "dev", err);
}

static void free_list(struct data_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        dataset_free(&list->items[i].dataset);
    free(list->items);
}

void training_data_free(struct training_data *data)
{
    free_list(&data->train);
    free_list(&data->dev);
}
