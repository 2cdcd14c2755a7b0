#include "engine/type_names.h"

bool type_names_encode(struct finder *finder, struct encoder *encoder, struct error *err)
{
    (void)encoder;
    finder->examples.supports.types = &finder->examples.types;
    return !err->failed;
}
