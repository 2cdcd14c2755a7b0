#include "support.h"

#include "base/file.h"

#include <dirent.h>
#include <ftw.h>

struct error err;
struct arena scratch;
static char folder[64];
static struct rng rng;

int test_begin(void **state)
{
    (void)state;
    err = (struct error){ 0 };
    rng = rng_stream(1, RNG_WEIGHTS, 0);
    snprintf(folder, sizeof folder, "/tmp/exner-test-XXXXXX");
    return mkdtemp(folder) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int test_end(void **state)
{
    (void)state;
    arena_free(&scratch);
    return nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void test_fail(const char *file, int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vprint_error(format, args);
    va_end(args);
    print_error("\n");
    _fail(file, line);
    abort();
}

double relative_error(const float *actual, const float *expected, size_t n)
{
    double difference = 0, size = 1e-30;
    for (size_t i = 0; i < n; i++) {
        if (!isfinite(actual[i]) || !isfinite(expected[i]))
            return NAN;
        difference = fmax(difference, fabs((double)actual[i] - expected[i]));
        size = fmax(size, fabsf(expected[i]));
    }
    return difference / size;
}

void *zeros(size_t count, size_t size)
{
    void *memory = arena_alloc(&scratch, count, size, &err);
    assert_ok(memory);
    return memory;
}

float *random_floats(size_t n)
{
    float *x = zeros(n, sizeof *x);
    for (size_t i = 0; i < n; i++)
        x[i] = (float)(2 * rng_uniform(&rng) - 1);
    return x;
}

const char *temporary(const char *name)
{
    return format("%s/%s", folder, name);
}

const char *write_bytes(const char *name, const void *bytes, size_t size)
{
    const char *path = temporary(name);
    assert_ok(folder_create(format("%.*s", (int)(strrchr(path, '/') - path), path), &err));
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "writing %s", path);
    return path;
}

const char *write_text(const char *name, const char *text)
{
    return write_bytes(name, text, strlen(text));
}

char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    CHECK(file && fseek(file, 0, SEEK_END) == 0, "reading %s", path);
    const size_t length = (size_t)ftell(file);
    char *bytes = zeros(length + 1, 1);
    CHECK(fseek(file, 0, SEEK_SET) == 0 && fread(bytes, 1, length, file) == length, "%s", path);
    fclose(file);
    if (size)
        *size = length;
    return bytes;
}

const char *copy_tiny(const char *name)
{
    const char *files[] = { "config.json", "vocab.txt", "model.safetensors" };
    for (size_t i = 0; i < COUNT(files); i++) {
        size_t size;
        const char *bytes = read_file(format(TINY "/%s", files[i]), &size);
        write_bytes(format("%s/%s", name, files[i]), bytes, size);
    }
    return temporary(name);
}

size_t count_files(const char *path)
{
    size_t count = 0;
    DIR *listing = opendir(path);
    CHECK(listing, "no folder %s", path);
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

const char *describe_spans(const struct span *spans, size_t count, const struct names *types)
{
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        text = format("%s%s%zu-%zu %s", text, i ? ", " : "", spans[i].first, spans[i].end,
                      types ? types->items[spans[i].type] : format("%zu", spans[i].type));
    return text;
}

size_t faults_wanted(size_t usual)
{
    const char *wanted = getenv("FAULTS");
    return !wanted ? usual : strcmp(wanted, "all") == 0 ? SIZE_MAX : strtoul(wanted, NULL, 10);
}

size_t saved_step(const char *name)
{
    struct checkpoint checkpoint = { 0 };
    assert_ok(!path_exists(temporary(name)) || checkpoint_open(&checkpoint, temporary(name), &err));
    const size_t step = checkpoint.header.step;
    checkpoint_close(&checkpoint);
    return step;
}

void load_model(struct model *model, const char *name)
{
    assert_ok(model_open(model, name, (struct progress){ 0 }, &err));
    assert_ok(model_load(model, cpu_device(), model->config.n_layers, WEIGHTS_PLAIN, &err));
}

bool same_files(const char *a, const char *b)
{
    size_t a_size, b_size;
    const char *a_bytes = read_file(temporary(a), &a_size),
               *b_bytes = read_file(temporary(b), &b_size);
    return a_size == b_size && memcmp(a_bytes, b_bytes, a_size) == 0;
}

const char *const other_families[] = { "roberta", "xlm-roberta", "distilbert", "mpnet", NULL };

const char *family_folder(const char *family)
{
    return format("tests/fixtures/families/%s", family);
}
