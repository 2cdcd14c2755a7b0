#include "serve/label_config.h"

#include <expat.h>
#include <string.h>
#include <strings.h>

/* The XML is read twice, since a Text may come before its Labels or after. */
struct reading {
    struct label_config *config;
    bool is_second, in_labels, is_fetched;
    XML_Parser parser;
    struct error *err;
};

static const char *attribute(const char **pairs, const char *name)
{
    for (; *pairs; pairs += 2)
        if (strcasecmp(*pairs, name) == 0)
            return pairs[1];
    return NULL;
}

static const char *keep(struct reading *r, const char *text)
{
    return text ? arena_string(&r->config->labels.arena, text, strlen(text), r->err) : NULL;
}

static void on_start(void *context, const char *tag, const char **pairs)
{
    struct reading *r = context;
    struct label_config *config = r->config;
    const char *name = attribute(pairs, "name"), *value = attribute(pairs, "value");
    const char *alias = attribute(pairs, "alias"), *kind = attribute(pairs, "valueType");
    if (!r->is_second && !config->from_name && name && strcasecmp(tag, "Labels") == 0) {
        config->from_name = keep(r, name);
        config->to_name = keep(r, attribute(pairs, "toName"));
        r->in_labels = true;
    } else if (r->in_labels && value && strcasecmp(tag, "Label") == 0) {
        names_intern(&config->labels, alias ? alias : value, strlen(alias ? alias : value), r->err);
    } else if (r->is_second && strcasecmp(tag, "Text") == 0 && name && config->to_name &&
               strcmp(name, config->to_name) == 0 && value && *value == '$') {
        config->key = keep(r, value + 1);
        r->is_fetched = kind && strcasecmp(kind, "url") == 0;
    }
}

static void on_end(void *context, const char *tag)
{
    struct reading *r = context;
    r->in_labels = r->in_labels && strcasecmp(tag, "Labels") != 0;
}

/* A project has none, and its entities could be made to expand without end. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    XML_StopParser(((struct reading *)context)->parser, XML_FALSE);
}

static bool read_once(struct reading *r, const char *xml)
{
    if (!(r->parser = XML_ParserCreate("UTF-8")))
        return error_out_of_memory(r->err);
    XML_SetUserData(r->parser, r);
    XML_SetElementHandler(r->parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(r->parser, on_doctype);
    if (XML_Parse(r->parser, xml, (int)strlen(xml), XML_TRUE) != XML_STATUS_OK)
        error_set(r->err, ERROR_INPUT, "the labelling config, line %lu: %s; send a project's XML",
                  (unsigned long)XML_GetCurrentLineNumber(r->parser),
                  XML_ErrorString(XML_GetErrorCode(r->parser)));
    XML_ParserFree(r->parser);
    return !r->err->failed;
}

bool label_config_read(struct label_config *config, const char *xml, struct error *err)
{
    struct reading r = { config, .err = err };
    if (!read_once(&r, xml))
        return false;
    r.is_second = true;
    if (!read_once(&r, xml))
        return false;
    if (r.is_fetched)
        return error_set(err, ERROR_INPUT,
                         "the project's Text has valueType=\"url\", and exner fetches nothing; "
                         "import the texts themselves");
    return config->key ||
           error_set(err, ERROR_INPUT,
                     "the project has no <Labels> on a <Text value=\"$KEY\">; use the template "
                     "Named Entity Recognition");
}
