#include "base/json.h"

#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <utf8proc.h>

json_t *json_read_object(const char *path, struct error *err)
{
    FILE *file = fopen(path, "rb");
    if (!file) {
        error_set(err, ERROR_FILE, "%s: cannot open (%s); check the path", path, strerror(errno));
        return NULL;
    }
    char mark[3];
    if (fread(mark, 1, 3, file) != 3 || memcmp(mark, "\xef\xbb\xbf", 3) != 0)
        fseek(file, 0, SEEK_SET);
    json_error_t problem;
    json_t *root = json_loadf(file, JSON_DECODE_INT_AS_REAL, &problem);
    fclose(file);
    if (json_is_object(root))
        return root;
    error_set(err, ERROR_MODEL, "%s:%d: %s; restore the file, as a JSON object in UTF-8", path,
              problem.line > 0 ? problem.line : 1, root ? "not an object" : problem.text);
    json_decref(root);
    return NULL;
}

static void discard_if(bool failed, json_t **holder)
{
    if (failed) {
        json_decref(*holder);
        *holder = NULL;
    }
}

void json_push(json_t **array, json_t *item)
{
    discard_if(json_array_append_new(*array, item) != 0, array);
}

void json_put(json_t **object, const char *key, json_t *item)
{
    discard_if(json_object_set_new(*object, key, item) != 0, object);
}

void json_merge(json_t **object, json_t *item)
{
    discard_if(json_object_update_new(*object, item) != 0, object);
}

static bool refuse_output(const FILE *out, struct error *err)
{
    return error_set(err, ERROR_FILE, "%scannot write (%s); check its free space",
                     out == stdout ? "stdout: " : "", strerror(errno));
}

bool json_write(FILE *out, json_t *item, struct error *err)
{
    if (!item)
        return error_set(err, ERROR_INPUT,
                         "cannot write JSON: memory ran out, a number is not finite, or a "
                         "name is not UTF-8");
    /* Nine digits hold any float exactly. */
    const bool written = json_dumpf(item, out, JSON_REAL_PRECISION(9) | JSON_ENCODE_ANY) == 0;
    json_decref(item);
    return written || refuse_output(out, err);
}

bool json_write_line(FILE *out, json_t *item, struct error *err)
{
    return json_write(out, item, err) && (fputc('\n', out) != EOF || refuse_output(out, err));
}

json_t *json_path(const char *path)
{
    char text[3 * PATH_MAX];
    size_t used = 0;
    for (size_t at = 0, length = strnlen(path, PATH_MAX); at < length;) {
        const int32_t code = text_next(path, length, &at);
        used += (size_t)utf8proc_encode_char(code < 0 ? 0xfffd : code, (uint8_t *)text + used);
    }
    return json_stringn(text, used);
}

double json_round(double number, int decimals)
{
    const double scale = pow(10, decimals);
    return round(number * scale) / scale;
}
