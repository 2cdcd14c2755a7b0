/* The routes, by the file that holds them. service.c has their table. */
#pragma once

#include "engine/example_file.h"
#include "serve/service.h"

typedef bool route_fn(struct request *request, struct error *err);
typedef bool result_fn(struct request *request, size_t i, struct tagged text, struct error *err);

/* page.c */
route_fn get_asset;

/* tagging.c */
void *tagging_work(void *service);
void *bulk_work(void *service);
route_fn post_tag, get_results;
result_fn write_tagged, write_result;

/* hugging_face.c */
route_fn post_token_classification;
result_fn write_token_classes;

/* label_studio.c */
route_fn get_studio_health, post_studio_setup, post_studio_predict, post_studio_webhook;
result_fn write_prediction;

/* editing.c and examples.c */
bool editor_open(struct service *service, struct error *err);
void editor_close(struct service *service);
void *editing_work(void *service);
route_fn get_examples, post_example, put_example, delete_example, post_undo;
route_fn get_status, put_types, get_suggest, post_skip, delete_skip;

/* review.c */
bool reviewer_open(struct service *service, struct error *err);
void reviewer_close(struct service *service);
void *review_work(void *service);
route_fn get_audit, get_progress, post_explain;
