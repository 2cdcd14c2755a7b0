#include "bert/general.h"

__asm__(".pushsection .rodata\n"
        ".globl general_file, general_file_end\n"
        ".hidden general_file, general_file_end\n"
        "general_file:\n"
        ".incbin \"models/general.h5\"\n"
        "general_file_end:\n"
        ".popsection\n");
