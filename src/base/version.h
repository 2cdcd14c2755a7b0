#pragma once

#define EXNER_VERSION "0.1.0"
