/* Which columns are read, and columns as spreadsheets save them. */
#include "reading.h"

#define TWO "Ana|ran: 0-1 PER; Bo|sat: 0-1 PER"

static void columns_are_chosen_by_what_they_hold(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "Ana B-PER NNP\nran O VBD\n\nBo B-PER NNP\nsat O VBD\n", TWO },
        { "Ana B-PER B-NP\nran O B-VP\n\nBo B-PER B-NP\nsat O B-VP\n", TWO },
        { "Ana\tPER\tok\nran\tO\tok\n\nBo\tPER\t?\nsat\tO\tok\n", TWO },
        { "NNP Ana B-PER\nVBD ran O\n\nNNP Bo B-PER\nVBD sat O\n", TWO },
        { "1 B-PER Ana\n2 O ran\n\n1 B-PER Bo\n2 O sat\n", TWO },
        { "s1\tAna\tB-PER\ns1\tran\tO\n\ns2\tBo\tB-PER\ns2\tsat\tO\n", TWO },
        { "d 1 Ana B-PER\nd 2 ran O\n\nd 1 Bo B-PER\nd 2 sat O\n", TWO },
        { "1\tAna\tgo\tB-PER\n2\tran\tgo\tO\n\n1\tBo\tsit\tB-PER\n2\tsat\tsit\tO\n", TWO },
        { "Ana\tO\tB-PER\nran\tO\tO\n\nBo\tO\tB-PER\nsat\tO\tO\n", TWO },
        { "Ana\tB-PER\tO\nran\tO\tO\n\nBo\tB-PER\tO\nsat\tO\tO\n", TWO },
        { "1\tAna\tB-PER\n2-3\tcan't\t_\n2\tca\tO\n3\tn't\tO\n", "Ana|ca|n't: 0-1 PER" },
        { "FC O B-ORG\nOslo B-LOC I-ORG\nwon O O\n", "FC|Oslo|won: 0-2 ORG" },
        { "Ram B-NP B-PER\ngaya B-VGF O\nhai I-VGF O\n", "Ram|gaya|hai: 0-1 PER" },
        { "no DT O\nno DT O\nno DT O\nOslo NNP B-LOC\n", "no|no|no|Oslo: 3-4 LOC" },
        { "3 CD B-n\n- : O\n1 CD B-n\nwin NN O\n", "3|-|1|win: 0-1 n, 2-3 n" },
        { "a _ _ O\na _ _ O\na _ _ O\na _ _ B-x\n", "a|a|a|a: 3-4 x" },
        { "# B-x ok\na O ok\n", "#|a: 0-1 x" },
        { "#\tSYM\ttag1\na\tDT\tO\n", "#|a: 0-1 tag1" },
    };
    check_reads(cases, COUNT(cases));
}

static void sentences_need_no_blank_line_if_they_have_ids(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "7\tAna\tB-PER\n7\tran\tO\n8\tBo\tB-PER\n8\tsat\tO\n", TWO },
        { "sure\tB-x\ta\n\tO\tb\n\tO\tc\nok\tB-x\td\n", "a|b|c|d: 0-1 x, 3-4 x" },
        { "Ana\tB-PER\ts0\nran\tO\ts0\nBo\tB-PER\ts1\nsat\tO\ts1\n", TWO },
        { "word,tag,sentence\nAna,B-PER,9\nran,O,9\nBo,B-PER,4\nsat,O,4\n", TWO },
        { "Sentence #,Word #,Word,Tag\n1,1,Ana,B-PER\n1,2,ran,O\n2,1,Bo,B-PER\n2,2,sat,O\n", TWO },
        { "0,a,O\n0,b,O\n1,c,B-x\n1,d,I-x\n2,e,B-x\n", "a|b: ; c|d: 0-2 x; e: 0-1 x" },
        { "a 0 O\nb 0 O\nc 0 O\nNew 0 B-x\nYork 1 I-x\n", "a|b|c|New|York: 3-5 x" },
        { "en a O\nen b O\nen c B-x\nes d I-x\nes e O\nes f O\n", "a|b|c|d|e|f: 2-4 x" },
        { "Ana\tB-PER\t7\nran\tO\t7\nBo\tB-PER\t8\nsat\tO\t8\n", TWO },
        { "a\t0\tO\nb\t0\tO\nc\t1\tB-x\nd\t0\tO\ne\t0\tO\nf\t0\tO\n", "a|b|c|d|e|f: 2-3 x" },
        { "1\tAna\tB-PER\n2\tran\tO\n1\tBo\tB-PER\n2\tsat\tO\n", TWO },
        { "Sentence #,Word,Tag\nSentence: 1,Ana,B-PER\n,ran,O\nSentence: 2,Bo,B-PER\n,sat,O\n",
          TWO },
        { ",sentence_id,words,labels\n0,0,Ana,B-PER\n1,0,ran,O\n2,1,Bo,B-PER\n3,1,sat,O\n", TWO },
    };
    check_reads(cases, COUNT(cases));
    const char *file = "";
    for (size_t i = 0; i < 300; i++)
        file = format("%sw O\n", file);
    assert_non_null(describe_file(write_text("data", file)));
    assert_contains(warning, "no blank line parts them: 300 (first at line 1)");
}

static void columns_as_spreadsheets_save_them(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "Ana,B-PER\r\nran,O\r\n,\r\nBo,B-PER\r\nsat,O\r\n", TWO },
        { "\ufeffToken;NER tag\nAna;PER\nran;O\n;\nBo;PER\nsat;O\n", TWO },
        { "Lemma,Word,Tag\nana,Ana,B-PER\nrun,ran,O\n,,\nbo,Bo,B-PER\nsit,sat,O\n", TWO },
        { "id,lemma,text,tag\n1,ana,Ana,B-PER\n2,run,ran,O\n1,bo,Bo,B-PER\n2,sit,sat,O\n", TWO },
        { "TOKEN\tNE-COARSE-LIT\n# id = 1\nAna\tB-PER\nran\tO\n\nBo\tB-PER\nsat\tO\n", TWO },
        { "Wort;Kategorie\nAna;PER\nran;O\n;\nBo;PER\nsat;O\n", TWO },
        { "\"hi,\"\tO\n\"a,b\"\tB-n\n", "\"hi,\"|\"a,b\": 1-2 n" },
        { "Ana, B-PER\nran, O\n\nBo, B-PER\nsat, O\n", TWO },
        { "word\ttag\nAna\tB-PER\nran\tO\nword\ttag\nBo\tB-PER\nsat\tO\n", TWO },
        { "\"Ana\" \"B-PER\"\n\"ran\" \"O\"\n\n\"Bo\" \"B-PER\"\n\"sat\" \"O\"\n", TWO },
        { "Ana\t\tB-PER\nran\t\t\tO\n\nBo\tB-PER\t\t\n\tsat\tO\n", TWO },
        { "Ana\tNNP\tB-PER\nran\t\tO\n\nBo\t\tB-PER\nsat\tVBD\tO\n", TWO },
        { "\"\"\"\"\tO\n\"1,5\"\tB-n\n", "\"|1,5: 1-2 n" },
        { "\",\",O\n\"\"\"\",O\nNew York,B-LOC\n", ",|\"|New York: 2-3 LOC" },
        { "\",O\nOslo,B-LOC\n", "\"|Oslo: 1-2 LOC" },
        { "\"\tO\n\"1,5\"\tB-n\n", "\"|\"1,5\": 1-2 n" },
        { "\"hi\"\tO\n1,000\tB-n\n", "\"hi\"|1,000: 1-2 n" },
        { ", O\nOslo B-LOC\n, O\n", ",|Oslo|,: 1-2 LOC" },
    };
    check_reads(cases, COUNT(cases));
    static const char *const refusals[][2] = {
        { "My corpus,\nword,tag\nAna,PER\nran,O\n", "data:1: this looks like a title" },
        { "\"a\"\t\"O\"\n\"\\\"\"\t\"O\"\n", "data:2: a cell's quotes do not pair up" },
        { "FC\tB-ORG\tO\nOslo\tI-ORG\tB-LOC\nwon\t0\tO\n.\tO\tO\n", "data:3: '0' is not O" },
        { ",0,1\n0,Ana,B-PER\n1,ran,O\n", "data:1: this looks like a title" },
        { "a,O,\"see\nthis\"\nb,O,\nc,O,\n",
          "data:1: a cell's quotes do not pair up; keep each cell on one line" },
        { "a,O\n,,O\nb,O\n", "data:2: " },
        { "a,O\nb,O\n1,000,amount\n", "data:3: 3 columns" },
        { "O\tto\nO\tthe\nB-LOC\tNew\tYork\n", "data:3: 3 columns" },
        { "Ana\tB-PER\tok\nran\t\tok\nto\tO\tok\n", "data:2: 'ran" },
    };
    check_refusals(refusals, COUNT(refusals));
}

static void a_blank_word_is_dropped_with_a_warning(void **state)
{
    (void)state;
    static const char *const files[] = { "a B-x\n  I-x\nb I-x\n",
                                         "a _ B-x\n\u3000 _ I-x\nb _ I-x\n",
                                         "B-x\ta\nI-x\t\nI-x\tb\n", "a,B-x\n,I-x\nb,I-x\nc,O\n" };
    for (size_t i = 0; i < COUNT(files); i++) {
        check_reads(&(const char *const[2]){ files[i], i < 3 ? "a|b: 0-2 x" : "a|b|c: 0-2 x" }, 1);
        assert_contains(warning, "blank tokens dropped: 1 (first at line 2)");
    }
}

static void flags_choose_where_there_is_a_choice(void **state)
{
    (void)state;
    settings.word_column = 3;
    settings.tag_column = 5;
    static const char *const cases[][2] = {
        { "1 FC fc B-ORG O\n2 Oslo oslo I-ORG B-LOC\n", "fc|oslo: 1-2 LOC" },
        { "Ana\tB-PER\nran\tO\n", "Ana|ran: 0-1 PER" },
    };
    check_reads(cases, COUNT(cases));
    check_refusals(&(const char *const[2]){ "a DT O\n", "no column 5; choose from 1 to 3" }, 1);
    settings.tag_column = 0;
    check_refusals(&(const char *const[2]){ "a DT O\n", "cannot be both" }, 1);
}

/* The first release advised these, so scripts give them. */
static void an_input_format_still_settles_doubt(void **state)
{
    (void)state;
    static const struct {
        enum input_format format;
        const char *file, *read;
    } cases[] = {
        { INPUT_CONLL, "B-movie O\nO B-x\n", "B-movie|O: 1-2 x" },
        { INPUT_TAG_FIRST, "B-x a O\n", "a: 0-1 x" },
        { INPUT_CONLL, "Ana NNP B-NP\nran VBD B-VP\n", "Ana|ran: 0-1 NP, 1-2 VP" },
        { INPUT_CONLL, "a B-x O\nb O B-y\n", "a|b: 1-2 y" },
        { INPUT_CONLL, "A1 n B-x\nB2 v O\nC3 n O\nD4 v O\n", "A1|B2|C3|D4: 0-1 x" },
        { INPUT_CONLL, "1 FC B-ORG O\n2 Oslo I-ORG B-LOC\n3 won O O\n", "FC|Oslo|won: 0-2 ORG" },
        { INPUT_CONLL, "北 B-n B-LOC\n京 E-n I-LOC\n大 S-a O\n", "北|京|大: 0-2 LOC" },
        { INPUT_IO, "1 Ana B-PER - ann\n2 ran O - -\n", "Ana|ran: 0-1 PER" },
        { INPUT_IO, "Oslo\tcity\nAna\tname\n", "Oslo|Ana: 0-1 city, 1-2 name" },
        { INPUT_IO, "Oslo O city\nAna O name\n", "Oslo|Ana: 0-1 city, 1-2 name" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        settings.format = cases[i].format;
        check_reads(&(const char *const[2]){ cases[i].file, cases[i].read }, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        READING_TEST(columns_are_chosen_by_what_they_hold),
        READING_TEST(sentences_need_no_blank_line_if_they_have_ids),
        READING_TEST(columns_as_spreadsheets_save_them),
        READING_TEST(a_blank_word_is_dropped_with_a_warning),
        READING_TEST(flags_choose_where_there_is_a_choice),
        READING_TEST(an_input_format_still_settles_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
