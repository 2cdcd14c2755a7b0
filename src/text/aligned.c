#include "text/aligned.h"

#include "base/text.h"

#include <stdlib.h>
#include <utf8proc.h>

static bool make_room(struct aligned *text, size_t more, struct error *err)
{
    const size_t needed = text->count + more;
    size_t same = text->capacity;
    return needed <= text->capacity ||
           (list_grow(&text->bytes, &same, needed, 1, err) &&
            list_grow(&text->sources, &text->capacity, needed, sizeof *text->sources, err));
}

static void put(struct aligned *to, char byte, struct word source)
{
    to->bytes[to->count] = byte;
    to->sources[to->count++] = source;
}

bool aligned_add(struct aligned *to, const char *bytes, size_t length, struct word source,
                 struct error *err)
{
    if (!make_room(to, length, err))
        return false;
    for (size_t i = 0; i < length; i++)
        put(to, bytes[i], source);
    return true;
}

bool aligned_add_code(struct aligned *to, int32_t code, struct word source, struct error *err)
{
    char bytes[4] = { (char)code };
    const size_t length = code < 0x80 ? 1 : (size_t)utf8proc_encode_char(code, (uint8_t *)bytes);
    return aligned_add(to, bytes, length, source, err);
}

bool aligned_copy(struct aligned *to, const struct aligned *from, size_t start, size_t end,
                  struct error *err)
{
    if (!make_room(to, end - start, err))
        return false;
    for (size_t i = start; i < end; i++)
        put(to, from->bytes[i], from->sources[i]);
    return true;
}

bool aligned_add_original(struct aligned *to, const char *text, size_t start, size_t end,
                          struct error *err)
{
    if (!make_room(to, end - start, err))
        return false;
    for (struct word source = { start, start }; source.end < end; source.start = source.end) {
        text_next(text, end, &source.end);
        for (size_t i = source.start; i < source.end; i++)
            put(to, text[i], source);
    }
    return true;
}

void aligned_free(struct aligned *text)
{
    free(text->bytes);
    free(text->sources);
}
