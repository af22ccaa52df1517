// A report as a page. Its charts are table cells with bars, so it needs no script.

#include <fmt/format.h>

#include <bench/compare/findings.hpp>
#include <bench/compare/report.hpp>

namespace bench {
namespace {

constexpr std::string_view style_sheet =
#include "compare.css.inc"
    ;

/// An element around plain text.
std::string element(std::string_view name, std::string_view text, std::string_view kind = "") {
  std::string escaped;
  for (const char byte : text) {
    escaped += byte == '<' ? "&lt;" : byte == '&' ? "&amp;" : std::string(1, byte);
  }
  const std::string attribute = kind.empty() ? "" : fmt::format(" class=\"{}\"", kind);
  return fmt::format("<{0}{1}>{2}</{0}>", name, attribute, escaped);
}

std::string framed(const std::string& rows) {
  return "<div class=\"frame\"><table>\n" + rows + "</table></div>\n";
}

std::string chart_cell(const Row& row, const Metric& metric, double scale) {
  const auto figure = row.figure(metric.key);
  if (!figure) return element("td", row.cell(metric), row.cell(metric) == "-" ? "" : "bad");
  return fmt::format(R"(<td title="{} to {}">{} {}<div class="chart"><b style="width:{:.1f}%"></b>)"
                     R"(<i style="left:{:.1f}%;width:{:.1f}%"></i></div></td>)",
                     show(figure->least, metric.unit), show(figure->most, metric.unit),
                     row.cell(metric),
                     element("small", metric.unit == Unit::share ? "" : figure->spread()),
                     100 * figure->median / scale, 100 * figure->least / scale,
                     100 * (figure->most - figure->least) / scale);
}

std::string scenario_section(const Table& table) {
  std::string rows = "<tr><td></td>";
  for (const Metric& metric : table.scenario.metrics) rows += element("th", metric.label);
  rows += "<td class=\"note\"></td></tr>\n";
  for (const Row& row : table.rows) {
    rows += row.starved() > 0 ? "<tr class=\"starving\">" : "<tr>";
    rows += element("th", row.server);
    for (const Metric& metric : table.scenario.metrics) {
      rows += chart_cell(row, metric, table.scale(metric));
    }
    rows += element("td", row.note(), row.starved() > 0 ? "note bad" : "note") + "</tr>\n";
  }
  return fmt::format("<section id=\"{}\">{}{}\n{}{}</section>\n", table.scenario.name,
                     element("h2", table.scenario.question),
                     element("p", table.scenario.method, "method"), framed(rows),
                     element("p", explain(table), "finding"));
}

std::string summary_section(const Report& report) {
  const auto grid = report.summary();
  std::string rows;
  for (const auto& cells : grid) {
    rows += "<tr>";
    for (const std::string& cell : cells) {
      const bool is_heading = &cells == grid.data() || &cell == cells.data();
      rows += element(is_heading ? "th" : "td", cell,
                      cell == "starved" || cell == "failed" ? "bad" : "");
    }
    rows += "</tr>\n";
  }
  return grid.empty() ? "" : "<section><h2>At a glance</h2>" + framed(rows) + "</section>\n";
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
  return rows.empty() ? ""
                      : "<section id=\"targets\"><h2>Targets</h2>" + framed(rows) + "</section>\n";
}

}  // namespace

std::string to_html(const Report& report) {
  std::string body = "<h1>Fibonacci servers, side by side</h1>\n<p class=\"method\">";
  for (const std::string& sentence : report.conditions()) body += element("span", sentence) + '\n';
  body += "</p>\n<dl>";
  for (const Contender& server : report.servers) {
    body += "<div>" + element("dt", server.name) + element("dd", server.description) + "</div>\n";
  }
  body += "</dl>\n" + summary_section(report) + targets_section(report);
  for (const Table& table : report.tables) body += scenario_section(table);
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
