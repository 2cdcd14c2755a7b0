/* What the environment says about the hub, under the names that huggingface_hub reads. */
#pragma once

#include "base/file.h"

/* A variable's value. Empty counts as unset. */
const char *hub_setting(const char *name, const char *otherwise);
/* Whether a variable is 1, true, yes or on. */
bool hub_setting_is_on(const char *name);

/* The folder that holds all cached models. *variable gets the name of the one that moves it. */
bool hub_cache_folder(char folder[PATH_MAX], const char **variable, struct error *err);

struct hub_token {
    const char *text;   /* NULL if there is none */
    const char *source; /* a variable's name, or a file's */
};

bool hub_read_token(struct hub_token *token, struct arena *arena, struct error *err);
