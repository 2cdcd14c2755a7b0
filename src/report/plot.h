/* Line plots in SVG, inside a page or as a file of their own. */
#pragma once

#include "base/memory.h"

#include <stdio.h>

struct point {
    double x, y;
    double spread; /* a marked point gets a bar from y - spread to y + spread */
};

struct point_list LIST(struct point);

enum series_look {
    SERIES_LINE,
    SERIES_FAINT,  /* a grey backdrop, which takes up no colour */
    SERIES_MARKED, /* a shape at each point, and dashes, so that colour is not needed */
};

struct series {
    const char *name;           /* in the legend; NULL leaves it out */
    const struct point *points; /* by rising x; those that are not finite are left out */
    size_t count;
    enum series_look look;
};

/* Any number of points will do: a line keeps the lowest and the highest of each pixel's width. */
struct plot {
    const char *title, *x_label;
    const struct series *series;
    size_t n_series;
    bool log_x;                 /* for a few x above 0, each with a tick; else x counts from 0 */
    bool percent;               /* y is from 0 to 100, where its axis and bars end */
    const struct point *ringed; /* one to point out; may be NULL */
};

/* An <svg> element, in the colour of the text around it. */
void plot_write(FILE *out, const struct plot *plot);
/* A .svg file, light or dark as its viewer prefers. */
void plot_write_file(FILE *out, const struct plot *plot);
