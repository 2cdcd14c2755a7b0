#include "bert/built_in.h"

#include "base/embed.h"
#include "base/memory.h"

#include <string.h>

EMBED(general, "models/general.h5");
EMBED(multilingual, "models/multilingual.h5");

static const struct built_in models[] = {
    { GENERAL_MODEL, general_file, general_file_end },
    { MULTILINGUAL_MODEL, multilingual_file, multilingual_file_end },
};

const struct built_in *built_in_find(const char *name)
{
    for (size_t i = 0; i < COUNT(models); i++)
        if (strcmp(models[i].name, name) == 0)
            return &models[i];
    return NULL;
}

bool built_in_trained_on(const char *folder)
{
    static const char *const corpora[] = {
        "few-nerd", "multiconer2022-en", "multiconer2023-en", "sgd", "hwu64", "multidogo", "craft"
    };
    for (size_t i = 0; i < COUNT(corpora); i++)
        if (strcmp(corpora[i], folder) == 0)
            return true;
    return false;
}
