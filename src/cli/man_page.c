#include "base/text.h"
#include "base/version.h"
#include "cli/manual.h"

#include <string.h>

/* Each list ends with a row that has no name. */
struct term {
    const char *name, *meaning;
};

static const struct term statuses[] = {
    { "0", "Done." },
    { "1", "Bad input, or a failure." },
    { "2", "Bad usage." },
    { 0 },
};

static const struct term variables[] = {
    { "EXNER_CPU",
      "A lower level of CPU instructions to use: one of those that exner info lists." },
    { "HF_HUB_CACHE, HF_HOME, XDG_CACHE_HOME",
      "Where downloaded models are kept, in that order; otherwise ~/.cache/huggingface/hub." },
    { "HF_ENDPOINT", "A mirror of the Hugging Face hub." },
    { "HF_HUB_OFFLINE", "If 1, the network is never used." },
    { "HF_TOKEN", "For private models. The file $HF_HOME/token serves too." },
    { "NO_COLOR", "If set, text on a terminal has no colour." },
    { "OMP_NUM_THREADS", "How many threads to use, unless --threads is given." },
    { 0 },
};

static const char description[] =
    "exner finds entities of your own types in text, from a few marked examples and with no "
    "training on them. It also trains the encoders for this.\n"
    "Results go to stdout, and progress to stderr. An INPUT that is left out, or is -, is stdin. "
    "To give several files, repeat their flag. A MODEL is a checkpoint, a Hugging Face folder or "
    "a hub name.\n"
    "The folders configs and examples, which the examples below name, are installed in "
    "PREFIX/share/exner, and the manual in PREFIX/share/doc/exner.";

/* Text that roff prints as it is, so that it can be copied into a shell. */
static void write_roff(FILE *out, const char *text, size_t length)
{
    static const char *const escapes[] = {
        ['-'] = "\\-",   ['\\'] = "\\e",  ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
    };
    for (size_t at = 0; at < length;) {
        const bool starts_line = at == 0 || text[at - 1] == '\n';
        const int32_t code = text_next(text, length, &at);
        if (code >= 0x80)
            fprintf(out, "\\[u%04X]", (unsigned)code);
        else if ((size_t)code < COUNT(escapes) && escapes[code])
            fputs(escapes[code], out);
        else
            fprintf(out, "%s%c", starts_line && code == '.' ? "\\&" : "", code);
    }
}

/* `before` and `after` are roff. */
static void write_text(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    write_roff(out, text, strlen(text));
    fputs(after, out);
}

/* Each line becomes a paragraph. */
static void write_paragraphs(FILE *out, const char *text)
{
    for (size_t length; *(text += strspn(text, "\n")); text += length) {
        length = strcspn(text, "\n");
        fputs(".PP\n", out);
        write_roff(out, text, length);
        fputc('\n', out);
    }
}

static void write_example(FILE *out, const char *purpose, const char *lines)
{
    write_paragraphs(out, purpose);
    write_text(out, ".IP \"\" 4\n.EX\n", lines, "\n.EE\n");
}

static void write_terms(FILE *out, const char *section, const struct term *terms)
{
    fprintf(out, ".SH %s\n", section);
    for (; terms->name; terms++) {
        write_text(out, ".TP\n\\fB", terms->name, "\\fR\n");
        write_text(out, "", terms->meaning, "\n");
    }
}

static void write_flag(FILE *out, const struct option_spec *spec)
{
    char choices[OPTION_CHOICES_SIZE];
    write_text(out, ".TP\n\\fB\\-\\-", spec->name, "\\fR");
    if (spec->kind != OPTION_SWITCH)
        write_text(out, spec->choices ? " " : " \\fI", option_placeholder(choices, spec), "\\fR");
    write_text(out, "\n", spec->help, "");
    if (spec->initial)
        write_text(out, " (default: ", spec->initial, ")");
    fputc('\n', out);
}

static bool has_flag(const struct flags *flags, const struct option_spec *spec)
{
    for (size_t i = 0; i < flags->count; i++)
        if (flags->items[i] == spec)
            return true;
    return false;
}

static void write_command(FILE *out, const struct command *command, const struct flags *shared)
{
    const size_t synopsis = strcspn(command->usage, "\n");
    write_text(out, ".SS \"exner ", command->name, " ");
    write_roff(out, command->usage, synopsis);
    write_text(out, "\"\n", command->summary, "\n");
    write_paragraphs(out, command->usage + synopsis);
    const struct flags flags = cli_flags(command);
    for (size_t i = 0; i < flags.count; i++)
        if (!has_flag(shared, flags.items[i]))
            write_flag(out, flags.items[i]);
    write_example(out, "For example:", command->example);
}

void man_page_write(FILE *out)
{
    /* Words are neither hyphenated nor spread, since so many are flags and paths. */
    fputs(".TH EXNER 1 \"\" \"exner " EXNER_VERSION "\" \"User Commands\"\n"
          ".nr HY 0\n.nh\n.ds AD l\n.ad l\n"
          ".SH NAME\nexner \\- find new kinds of entities in text from a few examples\n"
          ".SH SYNOPSIS\n.B exner\n.I COMMAND\n.RI [ FLAGS ]\n.br\n"
          ".B exner\n.BR \\-\\-help \" | \" \\-\\-version\n.SH DESCRIPTION\n",
          out);
    write_paragraphs(out, description);

    const struct flags shared = cli_flags(&(struct command){ 0 });
    fputs(".SH OPTIONS\nEvery command takes these.\n", out);
    for (size_t i = 0; i < shared.count; i++)
        write_flag(out, shared.items[i]);
    fputs(".SH COMMANDS\n", out);
    for (size_t i = 0; i < n_commands; i++)
        write_command(out, commands[i], &shared);

    write_terms(out, "EXIT STATUS", statuses);
    write_terms(out, "ENVIRONMENT", variables);
    fputs(".SH EXAMPLES\n", out);
    write_example(out, "Write a few examples in a file, a sentence a line:",
                  "I cannot play [Minecraft](game) on my [Xbox One](device)\n"
                  "My [iPad](device) will not install [Fortnite](game)\n"
                  "Thanks, that fixed it");
    write_example(out, "Then tag each line of another file:",
                  "exner tag --examples examples.txt requests.txt");
}
