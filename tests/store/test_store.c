/* Models on disk: safetensors, config.json and checkpoints. */
#include "nn/cpu/cpu.h"
#include "store/hdf5_io.h"
#include "store/safetensors.h"
#include "support.h"

#include <signal.h>
#include <sys/resource.h>

static const char *write_safetensors(const char *name, const char *header, const void *data,
                                     size_t size)
{
    const uint64_t length = strlen(header);
    char *bytes = zeros(8 + length + size + 1, 1);
    memcpy(bytes, &length, 8);
    memcpy(bytes + 8, header, length + 1);
    memcpy(bytes + 8 + length, data, size);
    return write_bytes(name, bytes, 8 + length + size);
}

static const char *replace(const char *text, const char *from, const char *to)
{
    const char *done = "";
    for (const char *at; (at = strstr(text, from)); text = at + strlen(from))
        done = format("%s%.*s%s", done, (int)(at - text), text, to);
    return format("%s%s", done, text);
}

/* Edits the header of the copy's model.safetensors. */
static void edit_tensors(const char *from, const char *to)
{
    size_t size;
    const char *bytes = read_file(temporary("m/model.safetensors"), &size);
    uint64_t length;
    memcpy(&length, bytes, 8);
    write_safetensors("m/model.safetensors",
                      replace(format("%.*s", (int)length, bytes + 8), from, to), bytes + 8 + length,
                      size - 8 - length);
}

/* A digest of the weights and the vocabulary; 0 if the model is refused. */
static uint64_t digest_of(const char *name)
{
    struct model model;
    uint64_t hash = 0;
    if (model_open(&model, name, (struct progress){ 0 }, &err) &&
        model_load(&model, cpu_device(), model.config.n_layers, WEIGHTS_PLAIN, &err)) {
        const struct names *words = &model.tokenizer.vocabulary;
        hash = hash_bytes(model.tokenizer.lowercase, model.bert.params.values,
                          model.bert.params.size * sizeof(float));
        for (size_t i = 0; i < words->count; i++)
            hash = hash_bytes(hash, words->items[i], strlen(words->items[i]));
    }
    model_free(&model);
    return hash;
}

static void tensor_names(void **state)
{
    (void)state;
    const uint64_t digest = digest_of(TINY);
    const char *copy = copy_tiny("m");
    assert_ok(digest);
    edit_tensors("LayerNorm.weight", "LayerNorm.gamma");
    edit_tensors("LayerNorm.bias", "LayerNorm.beta");
    assert_true(digest_of(copy) == digest);
    edit_tensors("\"embeddings.", "\"bert.embeddings.");
    edit_tensors("\"encoder.", "\"bert.encoder.");
    assert_true(digest_of(copy) == digest);
    edit_tensors("layer.1.output.dense.bias", "unused");
    assert_refused(digest_of(copy), "tensor bert.encoder.layer.1.output.dense.bias is missing");
}

static void half_precision(void **state)
{
    (void)state;
    const uint16_t halves[] = { 0x3c00, 0xc100, 0x0001, 0x7bff, 0x3f80, 0xc049, 0x0000, 0x4780 };
    const char *path =
        write_safetensors("t",
                          "{\"a\":{\"dtype\":\"F16\",\"shape\":[2,2],\"data_offsets\":[0,8]},"
                          "\"b\":{\"dtype\":\"BF16\",\"shape\":[4],\"data_offsets\":[8,16]},"
                          "\"c\":{\"dtype\":\"I64\",\"shape\":[0],\"data_offsets\":[16,16]}} ",
                          halves, sizeof halves);
    struct safetensors file;
    float values[8];
    assert_ok(safetensors_open(&file, path, &err));
    assert_ok(safetensors_read(&file, values, "a", 2, 2, &err));
    assert_ok(safetensors_read(&file, values + 4, "b", 0, 4, &err));
    const float expected[] = { 1, -2.5f, 0x1p-24f, 65504, 1, -3.140625f, 0, 65536 };
    assert_memory_equal(values, expected, sizeof expected);
    assert_refused(safetensors_read(&file, values, "c", 0, 1, &err), "tensor c is I64");
    safetensors_close(&file);
}

static void bad_models_name_the_cause(void **state)
{
    (void)state;
    static const char *const edits[][3] = {
        { "\"bert\"", "\"deberta\"", "config.json: model_type is \"deberta\"" },
        { "\"gelu\"", "\"relu\"", "hidden_act is \"relu\"" },
        { "\"hidden_size\": 20", "\"hidden_size\": 21", "no multiple of num_attention_heads" },
        { "\"hidden_size\"", "\"dim\"", "hidden_size must be a whole number" },
        { "\"intermediate_size\": 28", "\"intermediate_size\": 32",
          "encoder.layer.0.intermediate.dense.weight has shape [28, 20], but config.json means "
          "[32, 20]" },
        { "\"vocab_size\": ", "\"vocab_size\": 9", "it may be cut short" },
        { "\"vocab_size\": ", "\"vocab_size\": 9, \"x\": ", "vocab_size is 9" },
        { "}", "", "config.json:" },
    };
    const char *config = read_file(TINY "/config.json", NULL);
    for (size_t i = 0; i < COUNT(edits); i++) {
        const char *copy = copy_tiny("m");
        write_text("m/config.json", replace(config, edits[i][0], edits[i][1]));
        assert_refused(digest_of(copy), edits[i][2]);
    }
    size_t size;
    const char *bytes = read_file(TINY "/model.safetensors", &size), *copy = copy_tiny("m");
    write_text("m/vocab.txt", replace(read_file(TINY "/vocab.txt", NULL), "\nana\n", "\n"));
    assert_refused(digest_of(copy), "it may be cut short");
    copy_tiny("m");
    const size_t cuts[] = { 0, 7, 100, size / 2, size - 1 };
    for (size_t i = 0; i < COUNT(cuts); i++) {
        write_bytes("m/model.safetensors", bytes, cuts[i]);
        assert_refused(digest_of(copy), "cut short");
    }
    remove(temporary("m/model.safetensors"));
    write_text("m/pytorch_model.bin", "");
    assert_refused(digest_of(copy), "not pytorch_model.bin");
    assert_refused(digest_of(temporary("absent")), "no such file or folder");
    assert_refused(digest_of(TINY "/vocab.txt"), "not an exner checkpoint");
}

static const struct checkpoint_header header = {
    .objective = "span", .recipe = "lr = 1\n", .step = 7, .best_f1 = 12.5
};

static void a_checkpoint_holds_everything(void **state)
{
    (void)state;
    const char *copy = copy_tiny("m"), *path = temporary("last.h5");
    write_text("m/tokenizer_config.json", "{\"do_lower_case\": false}");
    struct model before, after;
    load_model(&before, copy);
    const struct params *saved = &before.bert.params, *loaded = &after.bert.params;
    size_t n_weights = 0;
    for (size_t i = 0; i < saved->count; i++)
        n_weights += param_size(&saved->items[i]);
    assert_int_equal(n_weights, bert_count_weights(&before.config));
    const float *words = before.bert.embeddings.words.value;
    assert_memory_equal(words + before.close_marker * 20L,
                        words + tokenizer_id(&before.tokenizer, "]") * 20L, 20 * sizeof(float));

    assert_ok(params_start_training(&before.bert.params, &err));
    saved->m[3] = 0.25f;
    saved->v[saved->size - 1] = 0.5f;
    assert_ok(model_save(&before, path, header, true, &err));
    assert_true(digest_of(path) == digest_of(copy) && digest_of(path) != digest_of(TINY));

    load_model(&after, path);
    assert_ok(params_start_training(&after.bert.params, &err));
    assert_ok(checkpoint_read_optimizer(&after.checkpoint, loaded, &err));
    assert_memory_equal(loaded->m, saved->m, saved->size * sizeof(float));
    assert_memory_equal(loaded->v, saved->v, saved->size * sizeof(float));
    assert_string_equal(after.checkpoint.header.recipe, header.recipe);
    assert_true(after.checkpoint.header.step == 7 && after.checkpoint.header.best_f1 == 12.5);
    assert_true(!strcmp(after.checkpoint.header.objective, "span") &&
                after.open_marker == before.open_marker);
    model_free(&before);
    model_free(&after);
}

/* Two steps of the tiny model at a rate of 0. Every later version must open this file as it is. */
static void format_1_opens_whole(void **state)
{
    (void)state;
    const char *path = "tests/fixtures/format1.h5";
    assert_true(digest_of(path) == digest_of(TINY));
    struct model model;
    load_model(&model, path);
    struct params *params = &model.bert.params;
    assert_ok(params_start_training(params, &err));
    assert_ok(checkpoint_read_optimizer(&model.checkpoint, params, &err));
    assert_true(model.checkpoint.header.step == 2 && params->v[params->size - 1] > 0);
    model_free(&model);
}

static void a_later_format_asks_for_an_upgrade(void **state)
{
    (void)state;
    const hid_t file = h5_create(temporary("later.h5"));
    assert_true(h5_write_text(file, "format", "exner checkpoint") &&
                h5_write_number(file, "format_version", H5T_NATIVE_INT, &(int){ 99 }));
    H5Fclose(file);
    assert_refused(digest_of(temporary("later.h5")), "format version 99");
}

static void a_failed_write_leaves_the_old_checkpoint(void **state)
{
    (void)state;
    struct model model;
    load_model(&model, TINY);
    const char *path = temporary("last.h5");
    assert_ok(model_save(&model, path, header, false, &err));
    model.bert.params.values[0] += 1;

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 30000, usual.rlim_max });
    const bool saved = model_save(&model, path, header, false, &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_refused(saved, "last.h5: cannot write");
    assert_true(digest_of(path) == digest_of(TINY));
    assert_int_equal(count_files(temporary("")), 1);
    model_free(&model);
}

int main(void)
{
    H5dont_atexit(); /* as the program does */
    const struct CMUnitTest tests[] = {
        TEST(tensor_names),
        TEST(half_precision),
        TEST(bad_models_name_the_cause),
        TEST(a_checkpoint_holds_everything),

        TEST(format_1_opens_whole),
        TEST(a_later_format_asks_for_an_upgrade),
        TEST(a_failed_write_leaves_the_old_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
