/* Compiles a file into the program. Its bytes are NAME_file[0] up to NAME_file_end. */
#pragma once

#define EMBED(name, path)                                                                          \
    extern const char name##_file[], name##_file_end[];                                            \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #name "_file, " #name "_file_end\n"                                          \
            ".hidden " #name "_file, " #name "_file_end\n" #name "_file:\n"                        \
            ".incbin \"" path "\"\n" #name "_file_end:\n"                                          \
            ".popsection\n")
