#include "cli/manual.h"

#include <string.h>

/* clang-format off */
static const char before_commands[] =
    "# Completion of exner for bash 4 or later. Written by `exner manual --to bash`.\n"
    "\n"
    "# Sets `commands`; and for the command $1, `operands` and what each of its flags `takes`.\n"
    "_exner_describe() {\n";

static const char after_commands[] =
    "    esac\n"
    "}\n"
    "\n"
    "# Offers what completes $1 as a value of kind $2. The other arguments are the choices.\n"
    "_exner_offer() {\n"
    "    local word=$1 kind=$2 chosen='' choice\n"
    "    shift 2\n"
    "    case $kind in\n"
    "    file | directory)\n"
    "        # Where the shell's quoting hides a match, readline looks for itself.\n"
    "        compopt -o filenames -o \"$([[ $kind == file ]] && echo default || echo dirnames)\" \\\n"
    "            2>/dev/null\n"
    "        mapfile -t COMPREPLY < <(compgen -A \"$kind\" -- \"${word//\\\\ / }\")\n"
    "        ;;\n"
    "    list)\n"
    "        compopt -o nospace 2>/dev/null\n"
    "        chosen=${word%\"${word##*,}\"}\n"
    "        ;&\n"
    "    one)\n"
    "        for choice; do\n"
    "            if [[ $chosen$choice == \"$word\"* && ,$chosen != *,\"$choice\",* ]]; then\n"
    "                COMPREPLY+=(\"$chosen$choice\")\n"
    "            fi\n"
    "        done\n"
    "        ;;\n"
    "    esac\n"
    "}\n"
    "\n"
    "_exner() {\n"
    "    local word=${2-${COMP_WORDS[COMP_CWORD]}} flag=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local joined='' kept='' operands=''\n"
    "    local -a commands value\n"
    "    local -A takes=()\n"
    "    COMPREPLY=()\n"
    "    _exner_describe \"${COMP_WORDS[1]-}\"\n"
    "\n"
    "    # --flag=value comes as three words, or as one if = is not in COMP_WORDBREAKS.\n"
    "    if [[ $word == --*=* ]]; then\n"
    "        joined=yes flag=${word%%=*} kept=${word%%=*}= word=${word#*=}\n"
    "    elif [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then\n"
    "        joined=yes word=''\n"
    "    elif [[ $flag == = ]]; then\n"
    "        joined=yes flag=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    fi\n"
    "    IFS=' ' read -ra value <<<\"${takes[${flag:-none}]-}\"\n"
    "\n"
    "    if ((COMP_CWORD == 1)); then\n"
    "        [[ $word == -* ]] && commands=(--help --version)\n"
    "        _exner_offer \"$word\" one \"${commands[@]}\"\n"
    "    elif ((${#value[@]})); then\n"
    "        _exner_offer \"$word\" \"${value[@]}\"\n"
    "        COMPREPLY=(\"${COMPREPLY[@]/#/$kept}\")\n"
    "    elif [[ $joined ]]; then\n"
    "        return 0\n"
    "    elif [[ $word == -* || ! $operands ]]; then\n"
    "        _exner_offer \"$word\" one \"${!takes[@]}\"\n"
    "    else\n"
    "        _exner_offer \"$word\" file\n"
    "    fi\n"
    "}\n"
    "\n"
    "complete -F _exner exner\n";
/* clang-format on */

/* As _exner_offer() names it. Nothing is offered for `other`, and a switch has no value. */
static const char *value_kind(const struct option_spec *spec)
{
    char choices[OPTION_CHOICES_SIZE];
    const char *placeholder = option_placeholder(choices, spec);
    if (spec->kind == OPTION_SWITCH)
        return "";
    if (spec->choices)
        return spec->kind == OPTION_CHOICE ? "one" : "list";
    if (spec->kind == OPTION_FILES || !strcmp(placeholder, "FILE") || !strcmp(placeholder, "MODEL"))
        return "file";
    return !strcmp(placeholder, "DIR") ? "directory" : "other";
}

static void write_command(FILE *out, const struct command *command)
{
    fprintf(out, "    %s)\n        operands=%s\n        takes=(\n", command->name,
            command->max_operands > 0 ? "yes" : "''");
    const struct flags flags = cli_flags(command);
    for (size_t i = 0; i < flags.count; i++) {
        const struct option_spec *spec = flags.items[i];
        fprintf(out, "            ['--%s']='%s", spec->name, value_kind(spec));
        for (size_t c = 0; spec->choices && spec->choices[c]; c++)
            fprintf(out, " %s", spec->choices[c]);
        fputs("'\n", out);
    }
    fputs("        )\n        ;;\n", out);
}

void completion_write(FILE *out)
{
    fprintf(out, "%s    commands=(", before_commands);
    for (size_t i = 0; i < n_commands; i++)
        fprintf(out, "%s%s", i ? " " : "", commands[i]->name);
    fputs(")\n    case $1 in\n", out);
    for (size_t i = 0; i < n_commands; i++)
        write_command(out, commands[i]);
    fputs(after_commands, out);
}
