#include "data/json_values.h"

#include <math.h>

size_t record_index(const json_t *number)
{
    const double value = json_is_number(number) ? json_number_value(number) : -1;
    return value >= 0 && value < 1e15 && value == floor(value) ? (size_t)value : NOT_FOUND;
}

json_t *record_member(const json_t *record, const char *const *keys)
{
    json_t *value = NULL;
    while (*keys && !value)
        value = json_object_get(record, *keys++);
    return value;
}
