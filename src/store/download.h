/* One verified download, which goes on where an earlier one was cut or killed. */
#pragma once

#include "store/http.h"

/* Fetches folder/digest, unless it is there. It appears only once it is whole and matches that
 * digest. Other processes may be fetching it too. */
bool download_blob(const char *folder, const char *digest, const struct request *request,
                   struct error *err);
