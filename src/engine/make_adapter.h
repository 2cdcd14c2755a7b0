/* Writes a trained model as an adapter, with its weights in bf16. */
#pragma once

#include "base/progress.h"
#include "bert/adapter.h"

struct adapter_request {
    const char *model, *out;
    const char *base; /* NULL: the model that training started from */
    size_t rank;      /* 0 is replaced by an adapter's own, or else the usual one */
    double scale;
};

bool make_adapter(struct cut_report *report, struct adapter_request *request,
                  struct progress progress, struct error *err);
