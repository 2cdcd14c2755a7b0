#include "text/charsmap.h"

#include "base/text.h"

#include <limits.h>
#include <openssl/evp.h>
#include <string.h>
#include <utf8proc.h>

#define GRAPHEME_LIMIT 5 /* bytes; a longer one is looked up a code point at a time */

bool charsmap_decode(struct charsmap *map, const char *base64, struct arena *arena,
                     struct error *err)
{
    const size_t length = strlen(base64);
    uint32_t *words = arena_alloc(arena, length / 4 + 2, sizeof *words, err);
    if (!words)
        return false;
    const int size = length <= INT_MAX ? EVP_DecodeBlock((unsigned char *)words,
                                                         (const unsigned char *)base64, (int)length)
                                       : -1;
    if (size < 8 || words[0] < 4 || words[0] % 4 != 0 || words[0] > (uint32_t)size - 4)
        return error_set(err, ERROR_MODEL, "precompiled_charsmap is damaged; restore the file");
    *map = (struct charsmap){ words + 1, words[0] / 4, (const char *)(words + 1) + words[0],
                              (size_t)size - 4 - words[0] };
    return true;
}

static uint32_t unit_at(const struct charsmap *map, size_t node)
{
    return node < map->n_units ? map->trie[node] : 0;
}

static size_t children_of(uint32_t unit)
{
    return (size_t)(unit >> 10) << (unit & 1u << 9 ? 8 : 0);
}

/* What replaces the shortest start of the key that the map has; NULL if it has none. */
static const char *look_up(const struct charsmap *map, const char *key, size_t length)
{
    size_t node = children_of(map->trie[0]);
    for (size_t i = 0; i < length; i++) {
        node ^= (unsigned char)key[i];
        const uint32_t unit = unit_at(map, node);
        if ((unit & 0x800000ffu) != (unsigned char)key[i])
            return NULL;
        node ^= children_of(unit);
        if (unit & 1u << 8) {
            const size_t place = unit_at(map, node) & 0x7fffffffu;
            const char *text = map->replacements + min_size(place, map->n_bytes);
            return text[text_valid_length(text, strlen(text))] ? NULL : text;
        }
    }
    return NULL;
}

/* The nth new code point has the source of the nth old one, or else of the last. */
static bool replace(struct aligned *to, const char *text, const struct aligned *from,
                    struct word old, struct error *err)
{
    for (size_t at = 0, length = strlen(text); at < length;) {
        if (!aligned_add_code(to, text_next(text, length, &at),
                              from->sources[min_size(old.start, old.end - 1)], err))
            return false;
        if (old.start < old.end)
            text_next(from->bytes, old.end, &old.start);
    }
    return true;
}

static size_t grapheme_end(const struct aligned *text, size_t at)
{
    int32_t code = text_next(text->bytes, text->count, &at), state = 0;
    for (size_t ahead = at; ahead < text->count; at = ahead) {
        const int32_t next = text_next(text->bytes, text->count, &ahead);
        if ((code < 0x80 && next < 0x80 && code != '\r') ||
            utf8proc_grapheme_break_stateful(code, next, &state))
            break;
        code = next;
    }
    return at;
}

static bool apply_to_code_points(struct aligned *to, const struct aligned *from,
                                 struct word grapheme, const struct charsmap *map,
                                 struct error *err)
{
    for (struct word old = { grapheme.start, grapheme.start }; old.end < grapheme.end;) {
        old.start = old.end;
        text_next(from->bytes, grapheme.end, &old.end);
        const char *text = look_up(map, from->bytes + old.start, old.end - old.start);
        if (text ? !replace(to, text, from, old, err)
                 : !aligned_copy(to, from, old.start, old.end, err))
            return false;
    }
    return true;
}

bool charsmap_apply(struct aligned *to, const struct aligned *from, const struct charsmap *map,
                    struct error *err)
{
    for (size_t at = 0; at < from->count;) {
        const struct word grapheme = { at, grapheme_end(from, at) };
        const size_t length = grapheme.end - at;
        const char *text = length <= GRAPHEME_LIMIT ? look_up(map, from->bytes + at, length) : NULL;
        if (text ? !replace(to, text, from, grapheme, err)
                 : !apply_to_code_points(to, from, grapheme, map, err))
            return false;
        at = grapheme.end;
    }
    return true;
}
