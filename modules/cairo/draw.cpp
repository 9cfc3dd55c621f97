/* Draws a gpc_picture: the map with its colour scale, and under it the histogram in the same colours. The text is in
 * Cairo's own font, so the picture needs no font files. */
#include "../support.h"

extern "C" {
#include "formats/plot/picture.h"
}

#include <algorithm>
#include <array>
#include <cairo.h>
#include <charconv>
#include <memory>
#include <stdexcept>

namespace {

/* In pixels. */
constexpr int LEFT = 120, RIGHT = 150, TOP = 60, GAP = 90, HISTOGRAM_HEIGHT = 170, FOOT = 100;
constexpr int TEXT_SIZE = 15, TICK = 5, SCALE_WIDTH = 18, WIDTH = LEFT + GPC_MAP_WIDTH + RIGHT;

using colour = std::array<double, 3>;
constexpr colour INK = {0.15, 0.15, 0.15}, PAPER = {1, 1, 1}, UNMATCHED = {0.95, 0.6, 0.6};

/* From 0 to 1. These are nine points of viridis, which is in the public domain. */
colour colour_at(double share) {
    static constexpr colour stops[] = {{68, 1, 84},    {71, 45, 123}, {59, 82, 139},  {44, 114, 142}, {33, 145, 140},
                                       {40, 174, 128}, {94, 201, 98}, {173, 220, 48}, {253, 231, 37}};
    double place = std::clamp(share, 0.0, 1.0) * (std::size(stops) - 1);
    size_t before = std::min(static_cast<size_t>(place), std::size(stops) - 2);
    colour mixed;
    for (size_t c = 0; c < mixed.size(); c++)
        mixed[c] = std::lerp(stops[before][c], stops[before + 1][c], place - static_cast<double>(before)) / 255;
    return mixed;
}

struct box {
    double left, top, width, height;
    double right() const { return left + width; }
    double bottom() const { return top + height; }
};

enum class side { left, right, bottom };

/* Unlike printf's, the decimal mark does not depend on the locale. Adding 0 turns -0 into 0. */
std::string number(double value, int digits) {
    std::array<char, 32> text;
    return {text.data(), std::to_chars(text.begin(), text.end(), value + 0.0, std::chars_format::general, digits).ptr};
}

std::string rows_text(uint64_t count) {
    std::string text = std::to_string(count);
    for (size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, ",");
    return text + (count == 1 ? " row" : " rows");
}

std::string title_of(const gpc_column &column) {
    return column.long_name + (column.units ? std::string(" (") + column.units + ")" : "");
}

/* The least of 1, 2 and 5 times a power of ten that is at least `least`. */
double round_step(double least) {
    double power = std::pow(10, std::floor(std::log10(least)));
    return power * (least <= power ? 1 : (least <= 2 * power ? 2 : (least <= 5 * power ? 5 : 10)));
}

class canvas {
  public:
    explicit canvas(int height)
        : surface(cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH, height), cairo_surface_destroy),
          owner(cairo_create(surface.get()), cairo_destroy), pen(owner.get()) {
        cairo_select_font_face(pen, "@cairo:", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
        cairo_set_font_size(pen, TEXT_SIZE);
        cairo_set_line_width(pen, 1);
        fill({0, 0, WIDTH, static_cast<double>(height)}, PAPER);
    }

    void fill(box b, colour c) {
        cairo_set_source_rgb(pen, c[0], c[1], c[2]);
        cairo_rectangle(pen, b.left, b.top, b.width, b.height);
        cairo_fill(pen);
    }

    void frame(box b) {
        cairo_set_source_rgb(pen, INK[0], INK[1], INK[2]);
        cairo_rectangle(pen, b.left - 0.5, b.top - 0.5, b.width + 1, b.height + 1);
        cairo_stroke(pen);
    }

    /* `anchor` is the share of the text that comes before the point. Returns its width. */
    double text(const std::string &words, double x, double y, double anchor, bool upwards = false) {
        cairo_text_extents_t size;
        cairo_text_extents(pen, words.c_str(), &size);
        cairo_save(pen);
        cairo_set_source_rgb(pen, INK[0], INK[1], INK[2]);
        cairo_translate(pen, std::round(x), std::round(y));
        if (upwards) cairo_rotate(pen, -M_PI / 2);
        cairo_move_to(pen, std::round(-anchor * size.x_advance), std::round(TEXT_SIZE / 3.0));
        cairo_show_text(pen, words.c_str());
        cairo_restore(pen);
        return size.x_advance;
    }

    /* Draws ticks, their labels and a title along one side of a box. No step is under `least_step`. */
    void axis(box b, side where, double low, double high, const std::string &title, double least_step = 0) {
        bool across = where == side::bottom;
        double length = across ? b.width : b.height, widest = 0;
        double step = round_step(std::max((high - low) / std::max(length / (across ? 90 : 40), 2.5), least_step));
        int digits = std::clamp(static_cast<int>(std::log10(std::max(-low, high) / step)) + 2, 8, 16);
        auto last = static_cast<int64_t>(std::floor(high / step));
        for (auto tick = static_cast<int64_t>(std::ceil(low / step)); tick <= last; tick++) {
            double value = static_cast<double>(tick) * step, at = std::round((value - low) / (high - low) * length);
            std::string label = number(value, digits);
            if (across) {
                fill({b.left + at - 1, b.bottom(), 1, TICK}, INK);
                text(label, b.left + at, b.bottom() + TICK + TEXT_SIZE, 0.5);
                continue;
            }
            bool on_left = where == side::left;
            fill({on_left ? b.left - TICK : b.right(), b.bottom() - at, TICK, 1}, INK);
            double x = on_left ? b.left - 2 * TICK : b.right() + 2 * TICK;
            widest = std::max(widest, text(label, x, b.bottom() - at, on_left ? 1 : 0));
        }
        double away = widest + 2 * TICK + TEXT_SIZE;
        if (across)
            text(title, b.left + b.width / 2, b.bottom() + TICK + 2.6 * TEXT_SIZE, 0.5);
        else
            text(title, where == side::left ? b.left - away : b.right() + away, b.top + b.height / 2, 0.5, true);
    }

    void axis(box b, side where, const gpc_picture_axis &a) { axis(b, where, a.low, a.high, title_of(*a.column)); }

    std::string png() {
        std::string bytes;
        auto append = [](void *to, const unsigned char *more, unsigned count) {
            gpc_error ignored;
            auto add = [&] { static_cast<std::string *>(to)->append(more, more + count); };
            return gpc::guard("", &ignored, add) == GPC_OK ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_NO_MEMORY;
        };
        cairo_status_t status = cairo_status(pen);
        if (!status) status = cairo_surface_write_to_png_stream(surface.get(), append, &bytes);
        if (status) throw std::runtime_error(cairo_status_to_string(status));
        return bytes;
    }

  private:
    std::unique_ptr<cairo_surface_t, void (*)(cairo_surface_t *)> surface;
    std::unique_ptr<cairo_t, void (*)(cairo_t *)> owner;
    cairo_t *pen;
};

void draw_map(canvas &c, const gpc_picture &p, box b) {
    double size = p.cell_pixels, range = p.distance.high - p.distance.low;
    const gpc_map_cell *cell = p.cells;
    for (unsigned row = 0; row < p.rows; row++)
        for (unsigned column = 0; column < p.columns; column++, cell++) {
            if (!cell->has_rows) continue;
            double mean = cell->sum / static_cast<double>(std::max<uint64_t>(cell->matched, 1));
            c.fill({b.left + column * size, b.top + row * size, size, size},
                   cell->matched ? colour_at((mean - p.distance.low) / range) : UNMATCHED);
        }
    c.frame(b);
    c.axis(b, side::bottom, p.x);
    c.axis(b, side::left, p.y);

    box scale = {b.right() + 20, b.top, SCALE_WIDTH, b.height};
    for (int y = 0; y < scale.height; y++)
        c.fill({scale.left, scale.top + y, scale.width, 1}, colour_at(1 - y / scale.height));
    c.frame(scale);
    c.axis(scale, side::right, p.distance);
}

void draw_histogram(canvas &c, const gpc_picture &p, box b) {
    double top = 1.05 * static_cast<double>(std::max<uint64_t>(std::ranges::max(p.bins), 1));
    double width = b.width / static_cast<double>(GPC_PICTURE_BINS);
    for (int i = 0; i < GPC_PICTURE_BINS; i++) {
        double height = std::ceil(static_cast<double>(p.bins[i]) / top * b.height);
        c.fill({b.left + i * width, b.bottom() - height, width - 1, height}, colour_at((i + 0.5) * width / b.width));
    }
    c.frame(b);
    c.axis(b, side::bottom, p.distance);
    c.axis(b, side::left, 0, top, "rows", 1);
}

/* Says what the axes leave out. */
std::string footnote(const gpc_picture &p) {
    std::string text;
    if (p.matched) text = "From " + number(p.least, 6) + " to " + number(p.largest, 6) + ".  ";
    if (p.beyond) text += "Above the scale: " + rows_text(p.beyond) + ".  ";
    size_t cells = p.cells ? size_t{p.columns} * p.rows : 0;
    bool has_pink =
        std::any_of(p.cells, p.cells + cells, [](const gpc_map_cell &c) { return c.has_rows && !c.matched; });
    if (p.unmatched) text += "Without a neighbour: " + rows_text(p.unmatched) + (has_pink ? ", in pink." : ".");
    return text;
}

} // namespace

GPC_MODULE_SYMBOL gpc_status gpc_draw_picture(const gpc_picture *picture, gpc_export *out, gpc_error *err) {
    return gpc::guard(out->name, err, [&] {
        const gpc_picture &p = *picture;
        double width = p.columns * p.cell_pixels, height = p.rows * p.cell_pixels, room = GPC_MAP_WIDTH;
        box map = {LEFT + std::floor((room - width) / 2), TOP, width, height};
        box histogram = {LEFT, p.cells ? map.bottom() + GAP : TOP, room, HISTOGRAM_HEIGHT};
        canvas c(static_cast<int>(histogram.bottom()) + FOOT);
        c.text("The nearest neighbour of " + rows_text(p.matched + p.unmatched), LEFT + room / 2, TOP / 2.0, 0.5);
        if (p.cells) draw_map(c, p, map);
        draw_histogram(c, p, histogram);
        c.text(footnote(p), LEFT, histogram.bottom() + FOOT - 1.5 * TEXT_SIZE, 0);
        std::string bytes = c.png();
        gpc::call(out->write, out, static_cast<const void *>(bytes.data()), bytes.size(), uint64_t{0});
    });
}
