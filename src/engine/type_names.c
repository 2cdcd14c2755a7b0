#include "engine/type_names.h"

#include "base/text.h"
#include "data/read.h"

#include <string.h>

bool type_names_read(struct names *types, const char *list, struct error *err)
{
    if (list && text_valid_length(list, strlen(list)) < strlen(list))
        return error_set(err, ERROR_SETTING, "--types: the names are not UTF-8");
    for (const char *name = list; name && !err->failed;) {
        const size_t length = strcspn(name, ",");
        if (strspn(name, " ") >= length)
            return error_set(err, ERROR_SETTING,
                             "--types: a name is empty; give names with commas between, such as "
                             "person,city");
        if (type_intern(types, name, length, err) == NOT_FOUND)
            return error_prefix(err, "--types");
        name = name[length] ? name + length + 1 : NULL;
    }
    return !err->failed;
}

bool type_names_check(const struct finder_plan *plan, struct error *err)
{
    const struct model *model = plan->model;
    if (!plan->settings.types)
        return true;
    if (plan->settings.no_names)
        return error_set(err, ERROR_SETTING,
                         "--types needs the names that --no-names hides; give one of the two");
    if (!model_knows_names(model))
        return error_set(
            err, ERROR_SETTING,
            "--types: %s was not trained on the names of types; give --model " GENERAL_MODEL
            ", or examples in place of --types",
            model->name);
    if (plan->approach.kind != SCORER_FIT || plan->approach.layer != model->trained_layers)
        return error_set(
            err, ERROR_SETTING,
            "--types: only scorer fit reads names, at layer %zu; leave out --scorer and --layer",
            model->trained_layers);
    return true;
}

/* Such a name would be a rival of the type that it means. */
static bool check_case(const struct names *named, const struct names *marked, struct error *err)
{
    for (size_t i = 0; i < named->count; i++) {
        const char *twin = names_find_miscased(marked, named->items[i]);
        if (twin)
            return error_set(err, ERROR_SETTING,
                             "--types: the examples write '%s' as '%s'; write it as they do",
                             named->items[i], twin);
    }
    return true;
}

bool type_names_join(struct finder *finder, struct error *err)
{
    struct selection *examples = &finder->examples;
    struct support_set *supports = &examples->supports;
    struct names named = { 0 };
    supports->types = &examples->types;
    if (type_names_check(&finder->plan, err) &&
        type_names_read(&named, finder->plan.settings.types, err) && named.count > 0 &&
        check_case(&named, &examples->types, err) && names_copy(&examples->types, &named, err)) {
        supports->n_types = examples->types.count;
        bool *is_named = arena_alloc(&examples->arena, supports->n_types, sizeof *is_named, err);
        for (size_t i = 0; is_named && i < named.count; i++)
            is_named[names_find(&examples->types, named.items[i], strlen(named.items[i]))] = true;
        supports->named = is_named;
    }
    names_free(&named);
    return !err->failed;
}
