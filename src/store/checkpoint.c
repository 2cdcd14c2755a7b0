#include "store/checkpoint.h"

#include "base/outfile.h"
#include "base/version.h"
#include "store/hdf5_io.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define FORMAT "exner checkpoint"
#define ADAPTER_FORMAT "exner adapter"
#define TOKENIZER_JSON "tokenizer_json"
#define ANOTHER "restore the file, or use another checkpoint"

enum buffer { WEIGHTS, FIRST_MOMENTS, SECOND_MOMENTS };
static const char *const groups[] = { "weights", "optimizer/m", "optimizer/v" };

static float *buffer_of(const struct params *params, enum buffer buffer)
{
    return buffer == WEIGHTS ? params->values : buffer == FIRST_MOMENTS ? params->m : params->v;
}

/* Writes one of the flat buffers as a dataset for each view. */
static bool write_views(hid_t file, const struct params *params, enum buffer buffer, bool in_bf16,
                        struct error *err)
{
    const struct device *dev = params->memory.dev;
    struct arena arena = { 0 };
    float *host = params_staging(params, &arena, err);
    bool ok = host != NULL;
    for (size_t i = 0; ok && i < params->count; i++) {
        const struct param *param = &params->items[i];
        const char *name = arena_format(&arena, err, "%s/%s", groups[buffer], param->name);
        ok = name &&
             device_download(dev, host, buffer_of(params, buffer) + param->offset,
                             param_size(param) * sizeof *host, err) &&
             (in_bf16 ? h5_write_bf16(file, name, host, param->rows, param->cols, err)
                      : h5_write_floats(file, name, host, param->rows, param->cols));
    }
    arena_free(&arena);
    return ok;
}

static bool write_buffer(hid_t file, const struct params *encoder,
                         const struct checkpoint_header *header, enum buffer buffer,
                         struct error *err)
{
    const struct params *head = header->head_params;
    return h5_write_group(file, groups[buffer]) &&
           write_views(file, encoder, buffer, header->in_bf16, err) &&
           (!head || write_views(file, head, buffer, header->in_bf16, err));
}

/* HDF5's checksums leave out an attribute of over 4 KiB, as a long recipe or head is. */
static uint32_t crc_of_texts(const struct checkpoint_header *header)
{
    const char *const texts[] = { header->config, header->tokenizer, header->recipe,
                                  header->head,   header->base,      header->base_digest };
    uLong crc = 0;
    for (size_t i = 0; i < COUNT(texts); i++)
        if (texts[i])
            crc = crc32_z(crc, (const Bytef *)texts[i], strlen(texts[i]));
    return (uint32_t)crc;
}

static bool write_header(hid_t file, const struct checkpoint_header *header)
{
    const int64_t version = header->version, step = (int64_t)header->step;
    const int64_t rank = (int64_t)header->rank;
    const uint32_t crc = crc_of_texts(header);
    return h5_write_text(file, "format", header->base ? ADAPTER_FORMAT : FORMAT) &&
           h5_write_number(file, "format_version", H5T_NATIVE_INT64, &version) &&
           h5_write_text(file, "exner_version", EXNER_VERSION) &&
           h5_write_text(file, "config", header->config) &&
           h5_write_text(file, "tokenizer", header->tokenizer) &&
           h5_write_text(file, "objective", header->objective) &&
           h5_write_text(file, "recipe", header->recipe) &&
           h5_write_number(file, "step", H5T_NATIVE_INT64, &step) &&
           h5_write_number(file, "best_f1", H5T_NATIVE_DOUBLE, &header->best_f1) &&
           h5_write_number(file, "texts_crc32", H5T_NATIVE_UINT32, &crc) &&
           (!header->head || h5_write_text(file, "head", header->head)) &&
           (!header->base || (h5_write_text(file, "base", header->base) &&
                              h5_write_text(file, "base_digest", header->base_digest) &&
                              h5_write_number(file, "rank", H5T_NATIVE_INT64, &rank)));
}

/* The text is stored with its NUL. */
static bool write_tokenizer(hid_t file, const struct stored_tokenizer *tokenizer, struct error *err)
{
    const struct char_list *json = &tokenizer->json;
    if (json->count > 0)
        return h5_write_list(file, TOKENIZER_JSON, H5T_NATIVE_UINT8, json->items, json->count + 1,
                             1);
    return !tokenizer->vocabulary ||
           h5_write_strings(file, "vocabulary", tokenizer->vocabulary, err);
}

bool checkpoint_write(const char *path, const struct checkpoint_header *header,
                      const struct stored_tokenizer *tokenizer, const struct params *params,
                      bool with_optimizer, struct error *err)
{
    struct outfile out;
    if (!outfile_begin(&out, path, err))
        return false;
    h5_enter();
    const hid_t file = h5_create(out.temporary);
    bool ok = file >= 0 && write_header(file, header) && write_tokenizer(file, tokenizer, err) &&
              write_buffer(file, params, header, WEIGHTS, err);
    if (ok && with_optimizer)
        ok = h5_write_group(file, "optimizer") &&
             write_buffer(file, params, header, FIRST_MOMENTS, err) &&
             write_buffer(file, params, header, SECOND_MOMENTS, err);
    if (H5Fclose(file) < 0 || !ok)
        error_set(err, ERROR_FILE,
                  "%s: cannot write the checkpoint; check the free space. The one before is "
                  "whole, and --resume goes on from it",
                  path);
    h5_leave();
    return outfile_finish(&out, err);
}

static bool read_base(struct checkpoint *checkpoint, struct error *err)
{
    struct checkpoint_header *header = &checkpoint->header;
    int64_t rank = 0;
    header->base = h5_read_text(checkpoint->file, "base", &checkpoint->arena, err);
    header->base_digest = h5_read_text(checkpoint->file, "base_digest", &checkpoint->arena, err);
    const bool ok = h5_read_number(checkpoint->file, "rank", H5T_NATIVE_INT64, &rank);
    header->rank = (size_t)rank;
    return ok && rank > 0 && header->base && header->base_digest;
}

static bool read_header(struct checkpoint *checkpoint, struct error *err)
{
    const char *path = checkpoint->path;
    const hid_t file = checkpoint->file;
    struct arena *arena = &checkpoint->arena;
    const char *format = h5_read_text(file, "format", arena, err);
    int64_t version, step;
    const bool is_adapter = format && strcmp(format, ADAPTER_FORMAT) == 0;
    if (!format || (!is_adapter && strcmp(format, FORMAT) != 0) ||
        !h5_read_number(file, "format_version", H5T_NATIVE_INT64, &version))
        return error_set(err, ERROR_MODEL,
                         "%s: not an exner checkpoint, or a damaged one; give a .h5 file from "
                         "`exner train`, a Hugging Face folder or a hub name",
                         path);
    if (version < 1 || version > CHECKPOINT_VERSION)
        return error_set(err, ERROR_MODEL,
                         "%s: format version %lld, but this exner reads 1 to %d; upgrade exner",
                         path, (long long)version, CHECKPOINT_VERSION);

    struct checkpoint_header *header = &checkpoint->header;
    header->version = (int)version;
    header->config = h5_read_text(file, "config", arena, err);
    header->tokenizer = h5_read_text(file, "tokenizer", arena, err);
    header->objective = h5_read_text(file, "objective", arena, err);
    header->recipe = h5_read_text(file, "recipe", arena, err);
    header->head = h5_read_text(file, "head", arena, err);
    if (!header->config || !header->tokenizer || !header->objective || !header->recipe ||
        (is_adapter && !read_base(checkpoint, err)) ||
        !h5_read_number(file, "step", H5T_NATIVE_INT64, &step) || step < 0 ||
        !h5_read_number(file, "best_f1", H5T_NATIVE_DOUBLE, &header->best_f1))
        return error_set(err, ERROR_MODEL, "%s: an attribute of / is missing or damaged; " ANOTHER,
                         path);
    header->step = (size_t)step;
    uint32_t crc;
    return !h5_read_number(file, "texts_crc32", H5T_NATIVE_UINT32, &crc) ||
           crc == crc_of_texts(header) ||
           error_set(err, ERROR_MODEL,
                     "%s: the attribute config, tokenizer, recipe or head is damaged; " ANOTHER,
                     path);
}

bool checkpoint_open(struct checkpoint *checkpoint, const char *path, struct error *err)
{
    if (access(path, R_OK) != 0)
        return error_set(err, ERROR_FILE, "%s: cannot be read; check the path and its rights",
                         path);
    h5_enter();
    *checkpoint = (struct checkpoint){ .path = path, .file = h5_open(path) };
    if (checkpoint->file < 0 && H5Fis_hdf5(path) > 0)
        error_set(err, ERROR_MODEL, "%s: the checkpoint is cut short or damaged; " ANOTHER, path);
    else
        read_header(checkpoint, err);
    h5_leave();
    return !err->failed;
}

bool checkpoint_open_bytes(struct checkpoint *checkpoint, const char *name, const void *bytes,
                           size_t size, struct error *err)
{
    h5_enter();
    *checkpoint = (struct checkpoint){ .path = name, .file = h5_open_bytes(bytes, size) };
    const bool ok = checkpoint->file < 0 ? error_out_of_memory(err) : read_header(checkpoint, err);
    h5_leave();
    return ok;
}

bool checkpoint_read_vocabulary(const struct checkpoint *checkpoint, struct names *vocabulary,
                                struct error *err)
{
    h5_enter();
    const bool ok = h5_read_strings(checkpoint->file, "vocabulary", vocabulary, err);
    h5_leave();
    return ok || error_set(err, ERROR_MODEL, "%s: /vocabulary is missing or damaged; " ANOTHER,
                           checkpoint->path);
}

const char *checkpoint_read_tokenizer(const struct checkpoint *checkpoint, size_t *size,
                                      struct arena *arena, struct error *err)
{
    h5_enter();
    const bool is_there = H5Lexists(checkpoint->file, TOKENIZER_JSON, H5P_DEFAULT) > 0;
    const char *text = is_there ? h5_read_list(checkpoint->file, TOKENIZER_JSON, H5T_NATIVE_UINT8,
                                               size, 1, arena, err)
                                : NULL;
    h5_leave();
    if (text && *size > 0 && text[--*size] == '\0')
        return text;
    if (is_there)
        error_set(err, ERROR_MODEL, "%s: /" TOKENIZER_JSON " is damaged; " ANOTHER,
                  checkpoint->path);
    return NULL;
}

static bool read_tensor(const struct checkpoint *checkpoint, float *values, const char *group,
                        const struct param *param, struct error *err)
{
    char name[256];
    snprintf(name, sizeof name, "%s/%s", group, param->name);
    h5_enter();
    const bool ok = h5_read_floats(checkpoint->file, name, values, param->rows, param->cols);
    h5_leave();
    return ok || error_set(err, ERROR_MODEL,
                           "%s: /%s is missing, damaged or of the wrong shape; " ANOTHER,
                           checkpoint->path, name);
}

bool checkpoint_read_weight(const struct checkpoint *checkpoint, float *values,
                            const struct param *param, struct error *err)
{
    return read_tensor(checkpoint, values, groups[WEIGHTS], param, err);
}

static bool read_buffer(const struct checkpoint *checkpoint, const struct params *params,
                        enum buffer buffer, struct error *err)
{
    const struct device *dev = params->memory.dev;
    struct arena arena = { 0 };
    float *host = params_staging(params, &arena, err);
    for (size_t i = 0; !err->failed && i < params->count; i++) {
        const struct param *param = &params->items[i];
        if (read_tensor(checkpoint, host, groups[buffer], param, err))
            dev->upload(dev, buffer_of(params, buffer) + param->offset, host,
                        param_size(param) * sizeof *host);
    }
    arena_free(&arena);
    return !err->failed;
}

bool checkpoint_read_weights(const struct checkpoint *checkpoint, const struct params *params,
                             struct error *err)
{
    return read_buffer(checkpoint, params, WEIGHTS, err);
}

bool checkpoint_read_optimizer(const struct checkpoint *checkpoint, const struct params *params,
                               struct error *err)
{
    return read_buffer(checkpoint, params, FIRST_MOMENTS, err) &&
           read_buffer(checkpoint, params, SECOND_MOMENTS, err);
}

void checkpoint_close(struct checkpoint *checkpoint)
{
    if (checkpoint->file > 0) {
        h5_enter();
        H5Fclose(checkpoint->file);
        h5_leave();
    }
    arena_free(&checkpoint->arena);
    *checkpoint = (struct checkpoint){ 0 };
}
