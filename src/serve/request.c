#include "serve/request.h"

#include <stdlib.h>
#include <string.h>

static unsigned status_for(enum error_kind kind)
{
    switch (kind) {
    case ERROR_INPUT:
        return STATUS_UNPROCESSABLE;
    case ERROR_NOT_FOUND:
        return STATUS_NOT_FOUND;
    case ERROR_FILE:
    case ERROR_SETTING:
    case ERROR_USAGE:
        return STATUS_CONFLICT; /* with how the server was started, or with its file */
    case ERROR_MEMORY:
        return STATUS_UNAVAILABLE;
    default:
        return STATUS_FAILED;
    }
}

void request_finish(struct request *request)
{
    struct error *err = &request->err;
    if (request->out && fclose(request->out) != 0)
        error_out_of_memory(err);
    request->out = NULL;
    if (err->failed) {
        const char *message = text_make_valid(err->message, &request->arena, &(struct error){ 0 });
        json_t *json = json_pack("{ss}", "error", message);
        free(request->reply);
        request->reply = json_dumps(json, 0);
        request->reply_size = request->reply ? strlen(request->reply) : 0;
        json_decref(json);
        if (request->status < STATUS_BAD_REQUEST)
            request->status = status_for(err->kind);
    } else if (request->status == 0) {
        request->status = STATUS_OK;
    }
    request->on_reply(request);
}

void request_free(struct request *request)
{
    if (request->out)
        fclose(request->out);
    free(request->reply);
    free(request->body.items);
    free(request->query.items);
    json_decref(request->json);
    arena_free(&request->arena);
}

json_t *request_json(struct request *request, struct error *err)
{
    json_error_t problem;
    const char *body = request->body.items ? request->body.items : "";
    request->json = json_loadb(body, request->body.count, JSON_DECODE_INT_AS_REAL, &problem);
    if (json_is_object(request->json))
        return request->json;
    if (request->json)
        request_refuse(request, STATUS_BAD_REQUEST, err, "the body is an array; send an object");
    else if (json_error_code(&problem) == json_error_null_character ||
             json_error_code(&problem) == json_error_null_byte_in_key)
        error_set(err, ERROR_INPUT, "the body has a NUL character near byte %d; take it out",
                  problem.position);
    else
        request_refuse(request, STATUS_BAD_REQUEST, err,
                       "the body is not JSON: at byte %d, %s; send an object in UTF-8",
                       problem.position, problem.text);
    return NULL;
}

const char *request_parameter(const struct request *request, const char *key)
{
    for (size_t i = 0; i + 1 < request->query.count; i += 2)
        if (strcmp(request->query.items[i], key) == 0)
            return request->query.items[i + 1];
    return NULL;
}

bool request_number(struct request *request, size_t *number, const char *key, size_t least,
                    size_t most, struct error *err)
{
    for (size_t i = 0, n_given = 0; i + 1 < request->query.count; i += 2) {
        const char *text = request->query.items[i + 1];
        if (strcmp(request->query.items[i], key) != 0)
            continue;
        *number = strtoull(text, NULL, 10);
        if (n_given++ > 0 || !*text || text[strspn(text, "0123456789")] || *number < least ||
            *number > most)
            return request_refuse(request, STATUS_BAD_REQUEST, err,
                                  "%s: give one whole number from %zu to %zu", key, least, most);
    }
    return true;
}

const char *request_text(struct request *request, const json_t *value, const char *place,
                         struct error *err)
{
    if (!json_is_string(value))
        request_refuse(request, STATUS_BAD_REQUEST, err, "%s: give a string", place);
    else if (json_string_length(value) > REQUEST_TEXT_LIMIT)
        request_refuse(request, STATUS_TOO_LARGE, err,
                       "%s: a text has more than %zu KiB; split it, or use `exner tag`", place,
                       REQUEST_TEXT_LIMIT >> 10);
    return err->failed ? NULL : json_string_value(value);
}

bool request_take_texts(struct request *request, const json_t *array, const char *place,
                        struct error *err)
{
    const size_t count = json_array_size(array);
    if (!json_is_array(array))
        return request_refuse(request, STATUS_BAD_REQUEST, err, "%s: give an array of strings",
                              place);
    if (count > REQUEST_TEXTS)
        return request_refuse(request, STATUS_TOO_LARGE, err,
                              "%s: %zu texts, and the limit is %zu; send several requests", place,
                              count, REQUEST_TEXTS);
    struct document *documents = arena_alloc(&request->arena, count, sizeof *documents, err);
    for (size_t i = 0; i < count && !err->failed; i++) {
        char own[96];
        snprintf(own, sizeof own, "%.60s[%zu]", place, i);
        documents[i].sentence.text = request_text(request, json_array_get(array, i), own, err);
        documents[i].sentence.is_raw = true;
    }
    request->texts.items = documents;
    request->texts.count = count;
    return !err->failed;
}

bool reply_json(struct request *request, json_t *json, struct error *err)
{
    return json_write(request->out, json, err);
}
