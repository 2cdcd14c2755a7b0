/* Matching rules, within limits.
 *
 * PCRE2's own limits start afresh at each place in the text, so they stop a pattern that backtracks
 * without end, but not one that reads to the end of the text from every place. A callout before
 * each step therefore watches the time that the thread has spent. */
#include "text/rules.h"

#include "base/text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>
#include <time.h>

#define STEPS_AT_ONE_PLACE 10000000
#define HEAP_KIB (64 * 1024)
#define STEPS_BETWEEN_CLOCKS 256
/* For one `always` rule on one text, or for all the `never` rules that follow. */
#define SECONDS 1.0
#define SECONDS_PER_MIB 1.0

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int on_step(pcre2_callout_block *block, void *context)
{
    (void)block;
    struct matcher *matcher = context;
    if (++matcher->steps % STEPS_BETWEEN_CLOCKS != 0)
        return 0;
    const double now = thread_seconds();
    if (matcher->deadline == 0)
        matcher->deadline = now + SECONDS + SECONDS_PER_MIB * (double)matcher->length / (1 << 20);
    return now < matcher->deadline ? 0 : PCRE2_ERROR_CALLOUT;
}

bool matcher_init(struct matcher *matcher, const struct rules *rules, struct error *err)
{
    *matcher = (struct matcher){ rules, pcre2_match_data_create(1, NULL),
                                 .context = pcre2_match_context_create(NULL) };
    if (!matcher->data || !matcher->context)
        return error_out_of_memory(err);
    pcre2_set_match_limit(matcher->context, STEPS_AT_ONE_PLACE);
    pcre2_set_heap_limit(matcher->context, HEAP_KIB);
    pcre2_set_callout(matcher->context, on_step, matcher);
    return true;
}

void matcher_free(struct matcher *matcher)
{
    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->context);
    composed_free(&matcher->subject);
}

void matcher_set_text(struct matcher *matcher, const char *text)
{
    matcher->text = text;
    matcher->length = strlen(text);
    matcher->deadline = 0;
}

/* Whether the rule matches the subject at or after `from`. */
static bool match(struct matcher *matcher, const struct rule *rule, size_t from, uint32_t options,
                  struct error *err)
{
    const int outcome =
        pcre2_match(rule->code, (PCRE2_SPTR)matcher->subject.text, matcher->subject.length, from,
                    options | PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, matcher->data, matcher->context);
    if (outcome >= 0 || outcome == PCRE2_ERROR_NOMATCH)
        return outcome >= 0;
    if (outcome == PCRE2_ERROR_NOMEMORY)
        return error_out_of_memory(err);
    return error_set(
        err, ERROR_INPUT,
        "the rule at %s:%zu takes too much %s on this text; simplify its pattern: nest "
        "no repeats, and bound them, as in \\w{1,64}",
        rule->file, rule->line, outcome == PCRE2_ERROR_HEAPLIMIT ? "memory" : "time");
}

bool matcher_find(struct matcher *matcher, struct hit_list *hits, struct error *err)
{
    composed_set(&matcher->subject, matcher->text, matcher->length, err);
    const size_t *found = pcre2_get_ovector_pointer(matcher->data);
    for (size_t r = 0; r < matcher->rules->list.count && !err->failed; r++) {
        const struct rule *rule = &matcher->rules->list.items[r];
        for (size_t from = 0; rule->always && match(matcher, rule, from, 0, err) && found[1] > from;
             from = found[1]) {
            struct hit hit = { found[0], found[1], r };
            composed_restore(&matcher->subject, &hit.start, &hit.end);
            text_trim(matcher->text, &hit.start, &hit.end);
            if (hit.start < hit.end && !list_push(hits, hit, err))
                return false;
        }
        matcher->deadline = 0;
    }
    return !err->failed;
}

size_t matcher_forbids(struct matcher *matcher, size_t start, size_t end, const char *type,
                       struct error *err)
{
    composed_set(&matcher->subject, matcher->text + start, end - start, err);
    for (size_t r = 0; r < matcher->rules->list.count && !err->failed; r++) {
        const struct rule *rule = &matcher->rules->list.items[r];
        if (!rule->always && (!rule->type || strcmp(rule->type, type) == 0) &&
            match(matcher, rule, 0, PCRE2_ANCHORED | PCRE2_ENDANCHORED, err))
            return r;
    }
    return NOT_FOUND;
}
