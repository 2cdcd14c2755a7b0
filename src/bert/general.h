/* The file models/general.h5, which is compiled in. */
#pragma once

extern const char general_file[], general_file_end[];
