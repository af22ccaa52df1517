// A report as a page. Its charts are inline SVG and table cells with bars, so it needs no script.

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include <fibbench/compare/findings.hpp>
#include <fibbench/compare/glance.hpp>
#include <fibbench/compare/report.hpp>
#include <fibbench/compare/walls.hpp>

namespace bench {
namespace {

constexpr std::string_view style_sheet =
#include "compare.css.inc"
    ;

constexpr std::string_view how_to_read = R"(<section id="key"><h2>How to read the tables</h2><dl>
<div><dt><div class="chart"><b style="width:60%"></b></div></dt>
<dd>The median of the runs, on a scale from zero.</dd></div>
<div><dt><div class="chart"><b style="width:60%"></b><i style="left:45%;width:30%"></i></div></dt>
<dd>The line spans the runs; of many, their middle, where the true median most likely lies. ± is half
of that.</dd></div>
<div class="starving"><dt><div class="chart"><b style="width:60%"></b></div></dt>
<dd>Grey: some clients got no reply, so the figure flatters the server.</dd></div>
<div><dt class="bad">red</dt><dd>The server has hit a wall, which is named beside it.</dd></div>
<div><dt>level, slower, faster</dt><dd>How a rate stands to the floor's: surely within 5%, or surely
over 7% off. If neither is sure, it says "cannot tell".</dd></div>
<div><dt>p99, p50</dt><dd>99 in 100 replies, or half of them, came at least this soon.</dd></div>
<div><dt>2nd client, slowdown</dt><dd>How much longer a heavy request takes when another runs too:
2x if they take turns, 1x if they run side by side.</dd></div>
</dl></section>
)";

std::string escaped(std::string_view text) {
  std::string markup;
  for (const char byte : text) {
    markup += byte == '<'   ? "&lt;"
              : byte == '&' ? "&amp;"
              : byte == '"' ? "&quot;"
                            : std::string(1, byte);
  }
  return markup;
}

/// An element around plain text.
std::string element(std::string_view name, std::string_view text, std::string_view kind = "") {
  const std::string attribute = kind.empty() ? "" : fmt::format(" class=\"{}\"", kind);
  return fmt::format("<{0}{1}>{2}</{0}>", name, attribute, escaped(text));
}

std::string_view which_way(const Metric& metric) {
  const bool more = metric.unit == Unit::rate || metric.unit == Unit::count ||
                    metric.key == to_floor("throughput");
  return more ? "more is better" : "less is better";
}

std::string heading_cell(std::string_view label, const Metric& metric) {
  return fmt::format("<th>{}{}</th>", escaped(label), element("small", which_way(metric)));
}

/// On a narrow page there is no row of headings, and each cell shows its own.
std::string cell(std::string_view label, const Metric& metric, std::string_view markup, bool bad) {
  return fmt::format(R"(<td data-label="{}, {}"{}>{}</td>)", escaped(label), which_way(metric),
                     bad ? " class=\"bad\"" : "", markup);
}

std::string chart_cell(const Row& row, const Metric& metric, double scale) {
  const auto figure = row.figure(metric.key);
  if (!figure) return cell(metric.label, metric, row.cell(metric), row.cell(metric) != "-");
  const std::string markup = fmt::format(
      R"({} {}<div class="chart" title="{} to {}"><b style="width:{:.1f}%"></b>)"
      R"(<i style="left:{:.1f}%;width:{:.1f}%"></i></div>)",
      row.cell(metric), element("small", metric.unit == Unit::share ? "" : figure->spread()),
      show(figure->low, metric.unit), show(figure->high, metric.unit), 100 * figure->median / scale,
      100 * figure->low / scale, 100 * (figure->high - figure->low) / scale);
  return cell(metric.label, metric, markup, false);
}

/// The row's first wall, or what else must be read along with it.
std::string note_cell(const Table& table, const Row& row) {
  if (row.starved() > 0) return element("td", row.note(), "note bad");
  for (const Metric& metric : table.scenario.metrics) {
    if (const std::string wall = row.wall(metric); !wall.empty()) {
      return element("td", wall, "note bad");
    }
  }
  return element("td", row.note(), "note");
}

std::string scenario_section(const Table& table, const Machine& machine) {
  std::string rows = "<tr class=\"headings\"><td></td>";
  for (const Metric& metric : table.scenario.metrics) rows += heading_cell(metric.label, metric);
  rows += "<td class=\"note\"></td></tr>\n";
  for (const Row& row : table.rows) {
    rows += walls::starves(row) || walls::holds_too_few(row, machine) ? "<tr class=\"starving\">"
                                                                      : "<tr>";
    rows += element("th", row.server);
    for (const Metric& metric : table.scenario.metrics) {
      rows += chart_cell(row, metric, table.scale(metric));
    }
    rows += note_cell(table, row) + "</tr>\n";
  }
  return fmt::format("<section id=\"{}\">{}{}\n<table>\n{}</table>\n{}</section>\n",
                     table.scenario.name, element("h2", table.scenario.question),
                     element("p", table.scenario.method, "method"), rows,
                     element("p", explain(table), "finding"));
}

std::string glance_table(const Glance& glance, const std::vector<Contender>& servers) {
  std::string markup = "<table>\n<tr class=\"headings\"><td></td>";
  for (const auto& [metric, cells] : glance.columns)
    markup += heading_cell(metric.headline, metric);
  for (std::size_t index = 0; index < servers.size(); ++index) {
    markup += "</tr>\n<tr>" + element("th", servers[index].name);
    for (const auto& [metric, cells] : glance.columns) {
      const auto& [figure, standing, wall, bad] = cells[index];
      markup += cell(metric.headline, metric,
                     escaped(figure) + element("small", wall.empty() ? standing : wall), bad);
    }
  }
  return markup + "</tr>\n</table>\n";
}

std::string summary_section(const Report& report) {
  std::string tables;
  for (const Glance& glance : at_a_glance(report)) tables += glance_table(glance, report.servers);
  if (tables.empty()) return "";
  return "<section id=\"glance\"><h2>At a glance</h2>" + tables + "</section>\n";
}

/// A server's round trip at each size of crowd that it served.
struct Curve {
  const Row* row;
  std::vector<std::pair<int, double>> points;
  double label_y = 0;
};

/// Both axes are logarithmic. Across, places are in percent, so that the picture takes any width
/// and its text keeps its size.
class Plot {
 public:
  Plot(std::vector<Curve> curves, std::vector<int> sizes)
      : curves_(std::move(curves)),
        sizes_(std::move(sizes)),
        height_(std::max(300.0, label_gap * double(curves_.size()))) {
    for (const Curve& curve : curves_) {
      for (const auto& [size, seconds] : curve.points) {
        lowest_ = std::min(lowest_, std::log10(seconds) - 0.1);
        highest_ = std::max(highest_, std::log10(seconds) + 0.1);
      }
    }
    place_labels();
  }

  std::string markup() const {
    std::string svg =
        fmt::format(R"(<svg height="{:.0f}" role="img" aria-label="{}">)", height_ + 44,
                    "Round trip against connected clients, a line for each server");
    for (int power = int(std::floor(lowest_)); power <= highest_; ++power) {
      for (const double multiple : {1, 2, 5}) {
        const double seconds = multiple * std::pow(10.0, power);
        const bool is_crowded = multiple > 1 && highest_ - lowest_ > 3;
        if (is_crowded || y(seconds) < 0 || y(seconds) > height_ - 8) continue;
        svg += fmt::format(R"(<line class="grid" x2="100%" y1="{0:.0f}" y2="{0:.0f}"/>)"
                           R"(<text class="left" x="-8" y="{0:.0f}">{1}</text>)",
                           y(seconds), show(seconds, Unit::seconds));
      }
    }
    for (const int size : sizes_) {
      if (size != sizes_.back() && x(size) > 80) continue;  // It would touch the last.
      svg += fmt::format(R"(<text class="below" x="{:.1f}%" y="{:.0f}">{}</text>)", x(size),
                         height_ + 14,
                         size < 1000 ? std::to_string(size) : fmt::format("{:.3g}k", size / 1e3));
    }
    svg += fmt::format(R"(<text class="below" x="50%" y="{:.0f}">connected clients</text>)",
                       height_ + 34);
    for (const Curve& curve : curves_) svg += markup_of(curve);
    return svg + "</svg>";
  }

 private:
  static constexpr double label_gap = 17;

  double x(int size) const { return 100 * std::log(size) / std::log(sizes_.back()); }
  double y(double seconds) const {
    return height_ * (highest_ - std::log10(seconds)) / (highest_ - lowest_);
  }

  /// Each name goes level with the end of its line, or as near as the others allow.
  void place_labels() {
    std::vector<Curve*> order;
    for (Curve& curve : curves_) {
      curve.label_y = y(curve.points.back().second);
      order.push_back(&curve);
    }
    std::ranges::sort(order, {}, &Curve::label_y);
    double least = 0;
    double most = height_ - label_gap * double(order.size() - 1);
    for (Curve* curve : order) {
      curve->label_y = std::clamp(curve->label_y, least, std::max(least, most));
      least = curve->label_y + label_gap;
      most += label_gap;
    }
  }

  std::string markup_of(const Curve& curve) const {
    std::string svg = fmt::format(R"(<g class="curve" style="--hue:{}">)",
                                  (25 + 137 * (&curve - curves_.data())) % 360);
    auto [last_size, last_seconds] = curve.points.front();
    for (const auto& [size, seconds] : curve.points) {
      svg += fmt::format(
          R"(<line x1="{0:.1f}%" y1="{1:.1f}" x2="{2:.1f}%" y2="{3:.1f}"/>)"
          R"(<circle cx="{2:.1f}%" cy="{3:.1f}" r="3"><title>{4}: {5}</title></circle>)",
          x(last_size), y(last_seconds), x(size), y(seconds), escaped(curve.row->server),
          show(seconds, Unit::seconds));
      last_size = size;
      last_seconds = seconds;
    }
    const bool stops = last_size < sizes_.back();
    if (stops) {
      svg += fmt::format(R"(<text class="stop" x="{:.1f}%" y="{:.1f}">×</text>)", x(last_size),
                         y(last_seconds));
    }
    return svg + fmt::format(R"(<text class="name" x="100%" dx="10" y="{:.1f}">{}{}{}</text></g>)",
                             curve.label_y, escaped(curve.row->server.substr(0, 15)),
                             curve.row->disturbed() ? "*" : "", stops ? " ×" : "");
  }

  std::vector<Curve> curves_;
  std::vector<int> sizes_;
  double height_;
  double lowest_ = std::numeric_limits<double>::max();  // Powers of ten, of seconds.
  double highest_ = std::numeric_limits<double>::lowest();
};

std::string picture_section(const Report& report) {
  std::vector<int> sizes{1, 10, 100, 1000};
  std::erase_if(sizes, [&](int size) { return size >= report.machine.most_connections; });
  sizes.push_back(report.machine.most_connections);

  std::vector<Curve> curves;
  for (const Table& table : report.tables) {
    for (const Row& row : table.rows) {
      Curve curve{&row};
      for (const int size : sizes) {
        const double seconds = row[fmt::format("round_trip_at_{}", size)];
        if (seconds > 0) curve.points.emplace_back(size, seconds);
      }
      if (!curve.points.empty()) curves.push_back(std::move(curve));
    }
  }
  if (curves.empty() || sizes.size() < 2) return "";
  return fmt::format(
      "<section id=\"picture\"><h2>How long does one client wait, as idle ones join?</h2>{}"
      "<figure>{}</figure></section>\n",
      element(
          "p",
          "The median round trip of fibonacci(1). Lower is better, and a flat line means that "
          "idle clients cost nothing. At × the line stops: of the next crowd, some got no reply. "
          "Both scales are logarithmic.",
          "method"),
      Plot(std::move(curves), std::move(sizes)).markup());
}

std::string targets_section(const Report& report) {
  std::string rows;
  for (const Verdict& verdict : report.verdicts) {
    rows +=
        fmt::format("<tr>{}<td>{} {}</td>{}{}</tr>\n", element("th", verdict.subject),
                    show(verdict.measured.median, verdict.unit),
                    element("small", verdict.measured.spread()), element("td", verdict.wanted()),
                    element("td", verdict.outcome(), verdict.met() ? "good" : "bad"));
  }
  if (rows.empty()) return "";
  return "<section id=\"targets\"><h2>Targets</h2><table>\n" + rows + "</table></section>\n";
}

}  // namespace

std::string to_html(const Report& report) {
  std::string body = "<h1>Fibonacci servers, side by side</h1>\n<p class=\"method\">";
  for (const std::string& sentence : report.conditions()) body += element("span", sentence) + '\n';
  body += "</p>\n<dl>";
  for (const Contender& server : report.servers) {
    body += "<div>" + element("dt", server.name) + element("dd", server.description) + "</div>\n";
  }
  body += "</dl>\n" + picture_section(report) + std::string(how_to_read) + summary_section(report) +
          targets_section(report);
  for (const Table& table : report.tables) body += scenario_section(table, report.machine);
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>fibloop: servers side by side</title>
<style>{}</style>
<main>
{}</main>
</html>
)",
                     style_sheet, body);
}

}  // namespace bench
