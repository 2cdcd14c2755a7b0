/* The labelling page and the routes' description, which are compiled in. */
#include "base/embed.h"
#include "serve/routes.h"

#include <string.h>

EMBED(openapi, "src/serve/openapi.json");
EMBED(page, "src/serve/page/index.html");
EMBED(page_style, "src/serve/page/style.css");
EMBED(page_icon, "src/serve/page/icon.svg");
EMBED(page_app, "src/serve/page/app.js");
EMBED(page_common, "src/serve/page/common.js");
EMBED(page_editor, "src/serve/page/editor.js");
EMBED(page_panels, "src/serve/page/panels.js");

static const struct asset {
    const char *path, *start, *end;
} assets[] = {
    { "/openapi.json", openapi_file, openapi_file_end },
    { "/", page_file, page_file_end },
    { "/style.css", page_style_file, page_style_file_end },
    { "/icon.svg", page_icon_file, page_icon_file_end },
    { "/app.js", page_app_file, page_app_file_end },
    { "/common.js", page_common_file, page_common_file_end },
    { "/editor.js", page_editor_file, page_editor_file_end },
    { "/panels.js", page_panels_file, page_panels_file_end },
};

bool get_asset(struct request *request, struct error *err)
{
    for (const struct asset *asset = assets; asset < assets + COUNT(assets); asset++)
        if (strcmp(asset->path, request->route->path) == 0)
            fwrite(asset->start, 1, (size_t)(asset->end - asset->start), request->out);
    return !err->failed;
}
