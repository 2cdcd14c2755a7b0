/* Checkpoints and safetensors, cut short or with a byte changed at seeded places.
 *
 * FAULTS is a tenth of the places to try in each file, or `all`. */
#include "nn/cpu/cpu.h"
#include "store/hdf5_io.h"
#include "support.h"

/* HDF5 1.10 itself leaks an object header whose checksum fails. */
const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "leak:libhdf5";
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text)) : hash;
}

/* A digest of all that a resumed run reads; 0 if the model is refused. */
static uint64_t digest_of(const char *name)
{
    struct model model;
    struct params *params = &model.bert.params;
    const struct checkpoint_header *header = &model.checkpoint.header;
    uint64_t hash = 0;
    if (model_open(&model, name, (struct progress){ 0 }, &err) &&
        model_load(&model, cpu_device(), model.config.n_layers, WEIGHTS_PLAIN, &err) &&
        params_start_training(params, &err) &&
        (model.folder || checkpoint_read_optimizer(&model.checkpoint, params, &err))) {
        const float *const buffers[] = { params->values, params->m, params->v };
        hash = hash_bytes(header->step, &header->best_f1, sizeof header->best_f1);
        hash = hash_text(hash_text(hash_text(hash, header->recipe), header->head), header->config);
        for (size_t i = 0; i < COUNT(buffers); i++)
            hash = hash_bytes(hash, buffers[i], params->size * sizeof(float));
        for (size_t i = 0; i < model.tokenizer.vocabulary.count; i++)
            hash = hash_text(hash, model.tokenizer.vocabulary.items[i]);
    }
    model_free(&model);
    return hash;
}

/* Changes one of the first `guarded` bytes of a temporary file, or cuts it anywhere, and loads
 * `model`. */
static void try_damage(const char *model, const char *file, size_t guarded)
{
    const uint64_t digest = digest_of(model);
    assert_ok(digest);
    size_t size, refused = 0;
    char *bytes = read_file(temporary(file), &size);

    guarded = min_size(guarded, size);
    const size_t tries = min_size(guarded, 10 * min_size(guarded, faults_wanted(20)));
    size_t *places = zeros(guarded, sizeof *places);
    struct rng rng = rng_stream(1, RNG_DRAW, size);
    rng_order(&rng, places, guarded, tries);
    for (size_t i = 0; i < tries; i++) {
        const char before = bytes[places[i]];
        bytes[places[i]] = (char)(before ^ (1 + rng_below(&rng, 255)));
        write_bytes(file, bytes, size);
        bytes[places[i]] = before;
        const uint64_t read = digest_of(model);
        CHECK(err.failed || read == digest, "a change at byte %zu goes unseen", places[i]);
        if (err.failed) {
            assert_refused(read, file);
            refused++;
        }
        if (i % 10 == 0) {
            write_bytes(file, bytes, rng_below(&rng, size));
            assert_refused(digest_of(model), file);
        }
    }
    assert_true(refused > tries / 2);
}

static void a_checkpoint_is_refused_or_read_right(void **state)
{
    (void)state;
    struct model model;
    load_model(&model, TINY);
    assert_ok(params_start_training(&model.bert.params, &err));
    /* A head with many labels, long enough for some of the places to fall in it. */
    const struct checkpoint_header header = {
        .objective = "span", .recipe = "lr = 1\n", .step = 7, .head = format("%030000d", 1)
    };
    assert_ok(model_save(&model, temporary("last.h5"), header, true, &err));
    model_free(&model);
    try_damage(temporary("last.h5"), "last.h5", SIZE_MAX);
}

/* The format has no checksum, so only the header can be guarded. */
static void a_safetensors_header_is_refused_or_read_right(void **state)
{
    (void)state;
    uint64_t length;
    memcpy(&length, read_file(TINY "/model.safetensors", NULL), sizeof length);
    try_damage(copy_tiny("m"), "m/model.safetensors", sizeof length + length);
}

int main(void)
{
    H5dont_atexit(); /* as the program does */
    const struct CMUnitTest tests[] = {
        TEST(a_checkpoint_is_refused_or_read_right),
        TEST(a_safetensors_header_is_refused_or_read_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
