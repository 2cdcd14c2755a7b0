/* The readers of one JSON record. Private to src/data. */
#pragma once

#include "data/json_values.h"

/* Text with offsets: ours, spaCy's, Prodigy's or doccano's. INPUT_AUTO if it is none of them. */
enum input_format offsets_format(const json_t *record);
bool offsets_read(struct reader *reader, json_t *record, struct error *err);

bool label_studio_is_task(const json_t *record);
bool label_studio_read(struct reader *reader, const json_t *task, struct error *err);

bool tokens_is_record(const json_t *record);
/* *label_map starts as NULL, and keeps label.json once it is needed. The caller releases it. */
bool tokens_read(struct reader *reader, const json_t *record, json_t **label_map,
                 struct error *err);

/* Files of the shape {"name": [record, ...], ...}. INPUT_AUTO if it is not SNIPS or fsner. */
enum input_format groups_format(json_t *root);
bool snips_read(struct reader *reader, const json_t *record, struct error *err);
bool fsner_read(struct reader *reader, const json_t *record, struct field type, struct error *err);
