/* INI files, with an option of each kind. */
#include "data/read.h"
#include "fuzz.h"

struct settings {
    bool resume;
    size_t steps;
    double lr;
    struct option_files train;
    struct option_numbers shots, formats;
    struct read_settings reading;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec table[] = {
    { "resume", OPTION_SWITCH, FIELD(resume), .help = "" },
    { "steps", OPTION_COUNT, FIELD(steps), "10", .min = 1, .max = 1e9 },
    { "lr", OPTION_REAL, FIELD(lr), "1e-4", .max = 1 },
    { "train", OPTION_FILES, FIELD(train), .help = "" },
    { "shots", OPTION_COUNTS, FIELD(shots), "5,10", .min = 1, .max = 1000 },
    { "formats", OPTION_CHOICES, FIELD(formats), .choices = input_format_names },
    { 0 },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct memory_file file;
    struct settings settings = { 0 };
    struct options options = { 0 };
    struct error err = { 0 };
    options_add(&options, table, &settings);
    options_add(&options, read_options, &settings.reading);
    if (options_read_config(&options, memory_file_set(&file, data, size), &err))
        REQUIRE(settings.steps >= 1 && settings.lr >= 0 && settings.lr <= 1 &&
                    settings.reading.format <= INPUT_FSNER,
                "a value is out of range");
    else
        REQUIRE(err.failed, "no message");
    options_free(&options);
    return 0;
}
