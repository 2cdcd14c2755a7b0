# For the CUDA sources and their stand-in, as C++. Left out, beside those in /.clang-tidy:
#   reserved-identifier       CUDA's keywords are such
#   non-private-member-*      these are C's structs
#   macro-parentheses         macros here declare names
Checks: >
  bugprone-*, clang-analyzer-*, misc-*, performance-*, portability-*,
  readability-misleading-indentation, readability-redundant-*, readability-function-size,
  -bugprone-easily-swappable-parameters,
  -bugprone-implicit-widening-of-multiplication-result,
  -bugprone-reserved-identifier,
  -bugprone-macro-parentheses,
  -misc-non-private-member-variables-in-classes
WarningsAsErrors: "*"
HeaderFilterRegex: "(src|tests)/"
CheckOptions:
  - { key: readability-function-size.LineThreshold, value: 90 }
