/* The readers of lines and columns, and how files are decoded. */
#include "base/lines.h"
#include "reading.h"

#define ROW(word, entity) "d 0 0   " word " NN (NP*) - - - Speaker#1   " entity " (ARG0*) -\n"

static void conll_as_published(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "-DOCSTART- -X- -X- O\n\nAna NNP B-NP B-PER\n", "Ana: 0-1 PER" },
        { "# id 7\tdomain=dev\n#\tO\n#Oslo\tB-LOC\n", "#|#Oslo: 1-2 LOC" },
        { "# sent_id = 1\n# _ _ O\nx _ _ B-A/B\n", "#|x: 1-2 A/B" },
        { "a I-PER\nb I-PER\nc B-PER\nd O\n", "a|b|c|d: 0-2 PER, 2-3 PER" },
        { "a I-PER\nb I-LOC\n\nc I-LOC\n", "a|b: 0-1 PER, 1-2 LOC; c: 0-1 LOC" },
        { "in\tO\n\u200b\tO\nOslo\tB-LOC\n", "in|\u200b|Oslo: 2-3 LOC" },
        { "in\tO\n\ufeff\tO\n\u00a0\tO\nOslo\tB-LOC\n", "in|\ufeff|\u00a0|Oslo: 3-4 LOC" },
        { "New York\tB-big city\n\t\nx\tB-from.city-name\n",
          "New York: 0-1 big city; x: 0-1 from.city-name" },
        { "[\tO\n](\tO\nx\tB-A\n", "[|](|x: 2-3 A" },
        { "# a = 1\n# b = 2\n# c = 3\nOslo\tB- LOC\n", "Oslo: 0-1 LOC" },
        { "[ O\nx B-A\n", "[|x: 1-2 A" },
        { "{ O\nx B-A\n", "{|x: 1-2 A" },
        { "[]\tO\nx\tB-A\n", "[]|x: 1-2 A" },
        { "# text = vitamin O\nx B-A\n", "x: 0-1 A" },
        { "a S-x\nb S-x\nc B-x\nd M-x\ne E-x\nf E-x\n", "a|b|c|d|e|f: 0-1 x, 1-2 x, 2-5 x, 5-6 x" },
        { "a U-x\nb B-x\nc I-x\nd L-x\ne O\n", "a|b|c|d|e: 0-1 x, 1-4 x" },
        { "to\tO\nNew\tloc-city\nYork\tloc-city\nAna\tper\n.\tO\n",
          "to|New|York|Ana|.: 1-3 loc-city, 3-4 per" },
        { "Ana per\nBo per\nran O\n# O\n# tag\n", "Ana|Bo|ran|#|#: 0-2 per, 4-5 tag" },
        { "O\t-DOCSTART-\n\nB-Rating\t2\nI-Rating\tstars\nO\tO\n\nO\t34\n",
          "2|stars|O: 0-2 Rating; 34: " },
        { "per Ana\nO ran\n", "Ana|ran: 0-1 per" },
        { "1\tAna\tB-PER\n2\tran\tO\n\n1\thi\tO\n", "Ana|ran: 0-1 PER; hi: " },
        { "Ana NNP I-NP I-PER\nran VBD I-VP O\n", "Ana|ran: 0-1 PER" },
        { "BOS to new york EOS\t O O B-to.city I-to.city atis_flight\n\nBOS hi EOS\tO O O\n",
          "to|new|york: 1-3 to.city; hi: " },
        { "#begin document (d); part 000\n" ROW("Ana", "(PERSON)") ROW("Bo", "(PERSON*")
              ROW("de", "*") ROW("Wit", "*)") ROW("#", "*") "\n" ROW("hi", "*") "\n#end document\n",
          "Ana|Bo|de|Wit|#: 0-1 PERSON, 1-4 PERSON; hi: " },
    };
    check_reads(cases, COUNT(cases));
}

static void files_as_people_save_them(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "Ana\tB-PER\nran\tO\n\nhi\tO\n\n",
        "Ana\tB-PER\r\nran\tO\r\n\r\nhi\tO\r\n",
        "Ana\tB-PER\rran\tO\r\rhi\tO\r",
        "Ana\tB-PER\r\r\nran\tO\r\r\n\r\r\nhi\tO\r\r\n",
        "\ufeffAna\tB-PER\nran\tO\n\n\ufeffhi\tO",
        "\n\n Ana   B-PER  \nran O\t\n \n\n\nhi \tO\n\n\n",
    };
    for (size_t i = 0; i < COUNT(forms); i++)
        check_reads(&(const char *const[2]){ forms[i], "Ana|ran: 0-1 PER; hi: " }, 1);
}

static void typed_examples(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "[Ana](person) met [Bo](person)", "Ana|met|Bo: 0-1 person, 2-3 person" },
        { "on my [Xbox One](device).\n\nthanks!\n", "on|my|Xbox|One|.: 2-4 device; thanks|!: " },
        { "[Xbox](device)'s [ 0x1 ]( error code )", "Xbox|'|s|0x1: 0-1 device, 3-4 error code" },
        { "a \\[b\\](c) [d](x) C:\\e", "a|[|b|]|(|c|)|d|C|:|\\|e: 7-8 x" },
        { "blood type O\n[Ana](person) has it", "blood|type|O: ; Ana|has|it: 0-1 person" },
        { "no entity here\nnor in type O\nor this",
          "no|entity|here: ; nor|in|type|O: ; or|this: " },
        { "a B-movie ends\n[Up](film)\n", "a|B-movie|ends: ; Up: 0-1 film" },
        { "[\"Up\"](film) won", "\"|Up|\"|won: 0-3 film" },
        { "[東京](city)に行く", "東|京|に|行|く: 0-2 city" },
    };
    check_reads(cases, COUNT(cases));
}

static void bad_files_name_the_place_and_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "", "data: the file is empty" },
        { "[a](x)\nsee [Oslo(city)\n", "data:2: column 5: this mark is not closed" },
        { "é [Oslo](city\n", "data:1: column 3: this mark's (type) is not closed" },
        { "[Oslo] (city)\n", "data:1: column 1: this mark has no (type)" },
        { "Oslo](city)\n", "data:1: column 5: this ] closes no mark" },
        { "[a [b](x)](y)\n", "this mark is not closed" },
        { "[](city)\n", "has no words" },
        { "[Oslo]()\n", "has no type" },
        { "a\tO\nb\nc\tO\n", "data:2: 'b' has no tag" },
        { "[a](x)\n[b](x)\nAna\tB-PER\n", "data:3: a CoNLL line among typed examples" },
        { "a\tO\n# id 2\nb\tO\n", "data:2: a comment inside a sentence" },
        { "[NYC](city:New York)\n", "type has a colon" },
        { "a\tB-x,B-y\n", "several tags" },
        { "a b\tB-x O\n", "several tags" },
        { "a O\nNew York B-LOC\n", "data:2: 3 columns, where other lines have 2" },
        { "a\tB-PER\nb\tO\nc\tperson\n", "data:3: 'person' is not O, B-type or I-type" },
        { "a\tO\nb\tperson\nc\tB-PER\n", "data:2: 'person' is not O, B-type or I-type" },
        { "a\tO\nb\tB_PER\n", "data:2: 'B_PER' is not O" },
        { "a\tO\nb\tPER-B\n", "data:2: 'PER-B' is not O" },
        { "a\tO\nb\tB\nc\tI\n", "data:2: 'B' is not O" },
        { "a\tO\nb\tB-\n", "data:2: 'B-' is not O" },
        { "ord\ttag\na\tO\nb\tPER\n", "data:1: this looks like a title or a row of headings" },
        { "My corpus\n\na\tO\nb\tO\n", "data:1: this looks like a title" },
        { "```json\n[[\"a\", {\"entities\": []}]]\n```\n", "data:1: not valid JSON" },
        { "BOS a EOS\tO O O\nBOS a b EOS\tO O O\n", "data:2: the words and the tags do not pair" },
        { ROW("a", "(ORG*") ROW("b", "(GPE)"), "data:2: '(GPE)' nests" },
        { ROW("a", "*") ROW("b", "*)"), "data:2: '*)' nests in an entity, or closes none" },
        { ROW("a", "(ORG*") "\n" ROW("b", "*"), "data:1: the sentence ends inside a ORG" },
        { ROW("a", "*") "d 0 1 b\n", "data:2: not an OntoNotes row" },
        { ROW("[WORD]", "*"), "a skeleton file" },
        { "a\tO\nMalm\xf6\tB-LOC\n", "data:2: not UTF-8 text (0xF6 at byte 5" },
        { "a\tO\n\xed\xa0\xbc\tO\n", "data:2: not UTF-8" },
    };
    check_refusals(cases, COUNT(cases));
    assert_refused(describe_file(write_bytes("data", "a\0\t\0O\0", 6)), "data:1: a NUL");
    assert_refused(describe_file(temporary("absent")), "absent: cannot open");
    assert_refused(describe_file(temporary(".")), "cannot read (Is a directory)");

    char *line = memset(zeros(LINE_LIMIT + 2, 1), 'x', LINE_LIMIT + 1);
    assert_refused(describe_file(write_text("data", line)),
                   "data:1: the line is longer than 1 MiB");
}

static void other_formats_get_the_list_of_ours(void **state)
{
    (void)state;
    static const char *const files[] = {
        "Ana|NNP|B-PER ran|VBD|O\n",
        "Oslo\tcity\nAna\tperson\n",
        "Ana\tNNP\nsaw\tVBD\nhim\tO\n.\t.\n",
        "T1\tPER 0 3\tAna\n",
        "nlu:\n- intent: go\n  examples: |\n    - to [Oslo](city)\n",
        "<p><PER>Ana</PER> ran</p>\n",
        "{\"text\": \"a\"}\n",
        "{\"text\": \"a\", \"label\": [\"happy\"]}\n",
        "{\"support\": {\"word\": [[\"a\"]], \"label\": [[\"O\"]]}}\n",
        "[\n {\"id\": 0, \"paragraphs\": []}\n]\n",
        "{\"O\": 0, \"B-PER\": 1}",
    };
    flags = 0;
    for (size_t i = 0; i < COUNT(files); i++)
        check_refusals(&(const char *const[2]){ files[i], "Prodigy, doccano and Label Studio" }, 1);
}

static void strict_reading_of_other_schemes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "a S-x\nb I-x\nc E-x\nd B-x\ne E-x\n", "a|b|c|d|e: 0-1 x, 3-5 x" },
        { "a x\nb x\nc O\n", "a|b|c: 0-2 x" },
    };
    flags = READ_STRICT;
    check_reads(cases, COUNT(cases));
}

static void words_only(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "U.S.\nwins\n\n[\n#\nO\n", "U.S.|wins: ; [|#|O: " },
        { "{\n\"\n", "{|\": " },
        { "# id 1\nAna NNP B-PER\nran VBD B-x,B-y\n", "Ana|ran: " },
        { "Ana\tNNP\nran\tVBD\n", "Ana|ran: " },
        { "B-PER\tAna\nO\tran\n", "Ana|ran: " },
        { "Ana\tB-PER\nran\n", "Ana|ran: " },
        { "1\tAna\n2\tran\n", "Ana|ran: " },
        { "# text = Ana ran\n1\tAna\tB-PER\t-\tann\n2\tran\tO\t-\t-\n", "Ana|ran: " },
        { "1\tO\n2\tscore\n", "1|2: " },
        { ROW("Ana", "(PERSON)"), "Ana: " },
    };
    flags = READ_WORDS_ONLY;
    settings.format = INPUT_JSONL;
    check_reads(cases, COUNT(cases));
    assert_refused(describe_file(write_text("data", "to\nNew York\n")), "data:2: 2 columns");
    assert_refused(describe_file(write_text("data", "Ana runs home\nBo sits down\n")),
                   "rename this if it is text");
}

static void io_leaves_a_file_with_prefixes_alone(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "New\tB-city\nYork\tI-city\n", "New|York: 0-2 city" },
        { "a@b\tE-mail\nor\tO\n", "a@b|or: 0-1 E-mail" },
        { "Plan\tB-movie\nBo\tperson\n", "Plan|Bo: 0-1 B-movie, 1-2 person" },
    };
    settings.format = INPUT_IO;
    check_reads(cases, COUNT(cases));
}

static void pairs_of_files(void **state)
{
    (void)state;
    const char *words = write_text("seq.in", "to  New York \n\nhi\n");
    assert_refused(describe_file(words), "seq.out: cannot open");
    const char *tags = write_text("seq.out", "O B-city I-city \r\nO");
    assert_string_equal(describe_file(words), "to|New|York: 1-3 city; hi: ");
    assert_refused(describe_file(tags), format("the tags of a pair; give %s", words));
    static const char *const cases[][2] = {
        { "O O O\n", "seq.out has fewer lines" },
        { "O O O\nO\nO\n", "seq.out has more lines" },
        { "O O O\nO O\n", "seq.in:3: 1 words, but" },
        { "O B-x O\nname\n", "seq.out:2: 'name' is not O" },
        { "at Old Town\nho\n", "check which file is which" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_text("seq.out", cases[i][0]);
        assert_refused(describe_file(words), cases[i][1]);
    }
    write_text("train.ner", "per per O\n");
    assert_string_equal(describe_file(write_text("train.words", "Ana Berg ran\n")),
                        "Ana|Berg|ran: 0-2 per");
    assert_refused(describe_file(write_text("tags", "O B-x I-x\nO O O\n")), "tags and no words");
}

static void other_encodings(void **state)
{
    (void)state;
    const char *path = write_text("latin", "a\tO\nMalm\xf6\tB-LOC\n\n\x81\tO\n");
    assert_refused(describe_file(path), "--encoding");
    settings.encoding = "cp1252";
    assert_refused(describe_file(path), "latin:4: not cp1252 text (0x81)");
    check_reads(&(const char *const[2]){ "\x93[Malm\xf6](city)", "“|Malmö: 1-2 city" }, 1);
    settings.encoding = "utf-99";
    assert_refused(describe_file(path), "--encoding: 'utf-99' is not known");

    /* Long enough that the ends of reads fall inside characters and between CR and LF. */
    static const uint16_t line[] = { '[', 0xd83c, 0xdf55, ']', '(', 'x', ')', '\r', '\n' };
    enum { N_LINES = 20000 };
    uint16_t *units = zeros(1 + N_LINES * COUNT(line), sizeof *units);
    units[0] = 0xfeff;
    for (size_t i = 0; i < N_LINES; i++)
        memcpy(units + 1 + i * COUNT(line), line, sizeof line);
    struct lines lines;
    assert_ok(
        lines_open(&lines, write_bytes("wide", units, 2 + N_LINES * sizeof line), "UTF-16", &err));
    while (lines_next(&lines, &err))
        assert_string_equal(lines.text, "[🍕](x)");
    CHECK(!err.failed && lines.number == N_LINES + 1, "line %zu: %s", lines.number, err.message);
    lines_close(&lines);
    settings.encoding = "UTF-16";
    assert_refused(describe_file(write_bytes("cut", units, 2 + sizeof line + 3)),
                   "cut:2: not UTF-16");
}

static void limits(void **state)
{
    (void)state;
    struct char_list file = { 0 };
    for (int i = 0; i <= TYPE_LIMIT; i++) {
        const char *line = format("[a](t%d)\n", i);
        assert_ok(char_list_append(&file, line, strlen(line), &err));
    }
    const char *many_types = write_text("types", file.items);
    for (file.count = 0; file.count < 2 * TEXT_LIMIT;)
        assert_ok(char_list_append(&file, "internationalisation O\n", 23, &err));
    const char *no_breaks = write_text("long", file.items);
    free(file.items);
    assert_refused(describe_file(many_types), "types:10001: more than 10000 types");
    assert_refused(describe_file(no_breaks), "the sentence is longer than 1 MiB");
    assert_refused(describe_file(write_text("data", format("[a](%0257d)", 0))),
                   "longer than 256 bytes");
}

static void gzip_whole_and_cut(void **state)
{
    (void)state;
    gzFile file = gzopen(temporary("data.gz"), "wb");
    gzputs(file, "Ana\tB-PER\n\nhi\tO\n");
    gzclose(file);
    assert_string_equal(describe_file(temporary("data.gz")), "Ana: 0-1 PER; hi: ");
    size_t size;
    const char *bytes = read_file(temporary("data.gz"), &size);
    for (size_t cut = 3; cut < size; cut++)
        assert_refused(describe_file(write_bytes("cut.gz", bytes, cut)), "cut short or damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        READING_TEST(conll_as_published),
        READING_TEST(files_as_people_save_them),
        READING_TEST(typed_examples),
        READING_TEST(bad_files_name_the_place_and_the_cause),
        READING_TEST(other_formats_get_the_list_of_ours),
        READING_TEST(strict_reading_of_other_schemes),
        READING_TEST(words_only),
        READING_TEST(io_leaves_a_file_with_prefixes_alone),
        READING_TEST(pairs_of_files),
        READING_TEST(other_encodings),
        READING_TEST(limits),
        READING_TEST(gzip_whole_and_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
