#include "report/plot.h"

#include "base/text.h"
#include "report/html.h"

#include <math.h>
#include <string.h>

/* In the picture's own pixels. It is small, so that its text is still legible on a phone. */
enum { WIDTH = 440, LEFT = 64, RIGHT = 416, TOP = 36, BOTTOM = 236, LEGEND_TOP = 296 };
enum { LEGEND_ROW = 20, SAMPLE_WIDTH = 32, LETTER_WIDTH = 8, INSET = 20 };

#define MOST_MARKERS 60 /* on one line; more would hide it */

/* Maps the values [low, high] to the pixels [from, to]. */
struct axis {
    double low, high, from, to;
    double step; /* between ticks */
    bool log;
};

struct canvas {
    FILE *out;
    const struct plot *plot;
    struct axis x, y;
};

static double to_pixel(const struct axis *axis, double value)
{
    const double at = axis->log ? log(value) : value;
    return axis->from + (at - axis->low) / (axis->high - axis->low) * (axis->to - axis->from);
}

/* The bound keeps NaN out, and every difference finite. */
static bool is_drawn(const struct plot *plot, struct point p)
{
    return fabs(p.x) + fabs(p.y) + fabs(p.spread) < 1e100 && (!plot->log_x || p.x > 0);
}

static double bounded(const struct plot *plot, double y)
{
    return plot->percent ? fmin(fmax(y, 0), 100) : y;
}

static void include(struct axis *axis, double value)
{
    axis->low = fmin(axis->low, axis->log ? log(value) : value);
    axis->high = fmax(axis->high, axis->log ? log(value) : value);
}

/* Gives an empty or flat range some width, then cuts it in about five steps of 1, 2 or 5 x 10^n. */
static void choose_step(struct axis *axis, double least_step)
{
    if (axis->low > axis->high)
        axis->low = 0, axis->high = 1;
    const double size = fmax(fabs(axis->low), fabs(axis->high));
    if (axis->high - axis->low <= 1e-4 * size + 1e-100) {
        const double margin = fmax(size > 1e-90 ? size / 10 : 1, least_step);
        axis->low -= margin;
        axis->high += margin;
    }
    const double rough = (axis->high - axis->low) / 5, unit = pow(10, floor(log10(rough)));
    const double ratio = rough / unit;
    axis->step = fmax(unit * (ratio > 5 ? 10 : ratio > 2 ? 5 : ratio > 1.001 ? 2 : 1), least_step);
}

static void fit_axes(struct canvas *c)
{
    const struct plot *plot = c->plot;
    const int inset = plot->log_x ? INSET : 0;
    c->x = (struct axis){ INFINITY, -INFINITY, LEFT + inset, RIGHT - inset, .log = plot->log_x };
    if (!plot->log_x)
        include(&c->x, 0);
    c->y = (struct axis){ INFINITY, -INFINITY, .from = BOTTOM, .to = TOP };
    for (size_t s = 0; s < plot->n_series; s++)
        for (size_t i = 0; i < plot->series[s].count; i++) {
            const struct point p = plot->series[s].points[i];
            if (is_drawn(plot, p)) {
                include(&c->x, p.x);
                include(&c->y, bounded(plot, p.y - p.spread));
                include(&c->y, bounded(plot, p.y + p.spread));
            }
        }
    choose_step(&c->x, 1);
    choose_step(&c->y, 0);
    c->y.low = bounded(plot, floor(c->y.low / c->y.step + 1e-6) * c->y.step);
    c->y.high = bounded(plot, ceil(c->y.high / c->y.step - 1e-6) * c->y.step);
}

static void write_label(FILE *out, double x, double y, const char *attributes, const char *text)
{
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, attributes);
    html_text(out, text, strlen(text));
    fputs("</text>\n", out);
}

static void write_rule(FILE *out, double x1, double y1, double x2, double y2)
{
    fprintf(out, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"currentColor\" opacity=\".15\"/>\n", x1,
            y1, x2, y2);
}

static void write_x_tick(const struct canvas *c, double value)
{
    const double x = to_pixel(&c->x, value);
    char text[32];
    const double unit = c->x.step < 1e4 ? 1 : fabs(value) >= 1e6 ? 1e6 : 1e3;
    snprintf(text, sizeof text, "%g%s", value / unit,
             unit == 1 || value == 0 ? ""
             : unit == 1e3           ? "k"
                                     : "M");
    write_rule(c->out, x, TOP, x, BOTTOM);
    write_label(c->out, x, BOTTOM + 18, " text-anchor=\"middle\"", text);
}

/* The least x, of any series, that lies right of this pixel; or infinity. */
static double next_x(const struct canvas *c, double pixel)
{
    double least = INFINITY;
    for (size_t s = 0; s < c->plot->n_series; s++)
        for (size_t i = 0; i < c->plot->series[s].count; i++) {
            const struct point p = c->plot->series[s].points[i];
            if (is_drawn(c->plot, p) && to_pixel(&c->x, p.x) > pixel)
                least = fmin(least, p.x);
        }
    return least;
}

static void write_x_axis(const struct canvas *c)
{
    const struct axis *x = &c->x;
    if (x->log) {
        for (double value = next_x(c, 0); isfinite(value);) {
            write_x_tick(c, value);
            value = next_x(c, to_pixel(x, value) + 3.5 * LETTER_WIDTH);
        }
    } else {
        for (long i = lround(ceil(x->low / x->step)); (double)i * x->step <= x->high; i++)
            write_x_tick(c, (double)i * x->step);
    }
    write_label(c->out, (LEFT + RIGHT) / 2.0, BOTTOM + 37, " text-anchor=\"middle\"",
                c->plot->x_label);
}

static void write_y_axis(const struct canvas *c)
{
    const struct axis *y = &c->y;
    const int decimals = (int)fmax(0, ceil(-log10(y->step) - 1e-6));
    const bool fits = decimals <= 5 && fmax(-y->low, y->high) < 1e7;
    for (long i = lround(y->low / y->step); i <= lround(y->high / y->step); i++) {
        const double value = (double)i * y->step, pixel = to_pixel(y, value);
        char text[32];
        snprintf(text, sizeof text, fits ? "%.*f" : "%.*g", fits ? decimals : 6, value);
        write_rule(c->out, LEFT, pixel, RIGHT, pixel);
        write_label(c->out, LEFT - 6, pixel + 4, " text-anchor=\"end\"", text);
    }
}

/* Opens a group in a series' colour. Returns the number of its style. */
static size_t begin_series(const struct canvas *c, size_t s)
{
    size_t style = 0;
    for (size_t i = 0; i < s; i++)
        style += c->plot->series[i].look != SERIES_FAINT;
    const bool faint = c->plot->series[s].look == SERIES_FAINT;
    const char *colour = faint ? "currentColor" : html_colours[style % N_COLOURS];
    fprintf(c->out, "<g fill=\"%s\" stroke=\"%s\" stroke-linejoin=\"round\" %s>\n", colour, colour,
            faint ? "stroke-width=\"1.4\" opacity=\".25\"" : "stroke-width=\"1.8\"");
    return style;
}

/* Leaves the list of points open. */
static void begin_line(FILE *out, size_t style)
{
    static const char *const dashes[] = { "none", "7 3", "2 3", "9 3 2 3", "4 4", "13 3" };
    fprintf(out, "<polyline fill=\"none\" stroke-dasharray=\"%s\" points=\"",
            dashes[style % COUNT(dashes)]);
}

/* Leaves the element open, for a title. */
static void begin_marker(FILE *out, size_t style, double x, double y)
{
    static const char *const shapes[] = {
        "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
        "m-3-3h6v6h-6z",
        "m0-4l3.5 6.5h-7z",
        "m0-4l4 4l-4 4l-4-4z",
        "m0 4l3.5-6.5h-7z",
        "m-4-4l8 8m0-8l-8 8",
    };
    fprintf(out, "<path d=\"M%.1f %.1f%s\">", x, y, shapes[style % COUNT(shapes)]);
}

static void write_vertex(const struct canvas *c, const struct point *p, double shift)
{
    fprintf(c->out, "%.1f,%.1f ", to_pixel(&c->x, p->x) + shift, to_pixel(&c->y, p->y));
}

/* Of the points in one column of pixels only the extremes can be seen, so no spike is lost. */
static void write_line(const struct canvas *c, const struct series *series, size_t style,
                       double shift)
{
    begin_line(c->out, style);
    for (size_t i = 0; i < series->count;) {
        const struct point *low = &series->points[i++], *high = low;
        if (!is_drawn(c->plot, *low))
            continue;
        const double column = floor(to_pixel(&c->x, low->x));
        for (; i < series->count; i++) {
            const struct point *p = &series->points[i];
            if (!is_drawn(c->plot, *p) || floor(to_pixel(&c->x, p->x)) != column)
                break;
            low = p->y < low->y ? p : low;
            high = p->y > high->y ? p : high;
        }
        write_vertex(c, low < high ? low : high, shift);
        if (low != high)
            write_vertex(c, low < high ? high : low, shift);
    }
    fputs("\"/>\n", c->out);
}

static void write_markers(const struct canvas *c, const struct series *series, size_t style,
                          double shift)
{
    for (size_t i = 0; i < series->count; i++) {
        const struct point p = series->points[i];
        if (!is_drawn(c->plot, p))
            continue;
        const double x = to_pixel(&c->x, p.x) + shift;
        if (p.spread > 0)
            fprintf(c->out, "<path d=\"M%.1f %.1fh6m-3 0V%.1fm-3 0h6\" stroke-width=\"1.2\"/>\n",
                    x - 3, to_pixel(&c->y, bounded(c->plot, p.y - p.spread)),
                    to_pixel(&c->y, bounded(c->plot, p.y + p.spread)));
        begin_marker(c->out, style, x, to_pixel(&c->y, p.y));
        fprintf(c->out, "<title>%.4g at %.10g</title></path>\n", p.y, p.x);
    }
}

static void write_series(const struct canvas *c, size_t s)
{
    const struct series *series = &c->plot->series[s];
    const bool marked = series->look == SERIES_MARKED;
    /* Side by side, so that bars at one x do not hide each other. */
    const double shift = marked ? 3 * ((double)s - (double)(c->plot->n_series - 1) / 2) : 0;
    const size_t style = begin_series(c, s);
    write_line(c, series, style, shift);
    if (series->count == 1 || (marked && series->count <= MOST_MARKERS))
        write_markers(c, series, style, shift);
    fputs("</g>\n", c->out);
}

static void write_legend_entry(const struct canvas *c, size_t s, double x, double y)
{
    const size_t style = begin_series(c, s);
    begin_line(c->out, style);
    fprintf(c->out, "%.1f,%.1f %.1f,%.1f\"/>\n", x, y - 4, x + SAMPLE_WIDTH, y - 4);
    if (c->plot->series[s].look == SERIES_MARKED) {
        begin_marker(c->out, style, x + SAMPLE_WIDTH / 2.0, y - 4);
        fputs("</path>\n", c->out);
    }
    fputs("</g>\n", c->out);
    write_label(c->out, x + SAMPLE_WIDTH + 5, y, "", c->plot->series[s].name);
}

/* Sets the entries in rows, and draws them if asked. Returns the height of the whole picture. */
static size_t place_legend(const struct canvas *c, bool draw)
{
    size_t x = WIDTH, y = LEGEND_TOP - LEGEND_ROW;
    for (size_t s = 0; s < c->plot->n_series; s++) {
        const char *name = c->plot->series[s].name;
        if (!name)
            continue;
        const size_t width =
            SAMPLE_WIDTH + LETTER_WIDTH * (text_count_code_points(name, strlen(name)) + 2);
        if (x + width > WIDTH)
            x = LEFT, y += LEGEND_ROW;
        if (draw)
            write_legend_entry(c, s, (double)x, (double)y);
        x += width;
    }
    return y + 8;
}

static void write_svg(FILE *out, const struct plot *plot, const char *backdrop)
{
    struct canvas c = { .out = out, .plot = plot };
    fit_axes(&c);
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %zu\" role=\"img\" "
            "font-family=\"system-ui, sans-serif\" font-size=\"13\" fill=\"currentColor\" "
            "aria-label=\"",
            WIDTH, place_legend(&c, false));
    html_text(out, plot->title, strlen(plot->title));
    fprintf(out, "\">\n%s", backdrop);
    write_label(out, LEFT, TOP - 16, " font-weight=\"bold\"", plot->title);
    write_x_axis(&c);
    write_y_axis(&c);
    for (size_t s = 0; s < plot->n_series; s++)
        write_series(&c, s);
    if (plot->ringed && is_drawn(plot, *plot->ringed))
        fprintf(out,
                "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"8\" fill=\"none\" stroke=\"currentColor\" "
                "stroke-width=\"1.5\"/>\n",
                to_pixel(&c.x, plot->ringed->x), to_pixel(&c.y, plot->ringed->y));
    place_legend(&c, true);
    fputs("</svg>\n", out);
}

void plot_write(FILE *out, const struct plot *plot)
{
    write_svg(out, plot, "");
}

void plot_write_file(FILE *out, const struct plot *plot)
{
    write_svg(out, plot,
              "<style>@media (prefers-color-scheme: dark) { svg { color: #e4e7eb; "
              "background: #16181d } rect { fill: #16181d } }</style>\n"
              "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
}
