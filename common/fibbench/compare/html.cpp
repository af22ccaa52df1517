// A report as a page: the summary, then each question with its answer and its table, then how it
// was all measured. It needs no script.

#include <fmt/format.h>

#include <fibbench/compare/findings.hpp>
#include <fibbench/compare/glance.hpp>
#include <fibbench/compare/markup.hpp>
#include <fibbench/compare/report.hpp>
#include <fibbench/compare/walls.hpp>

namespace bench {
namespace {

constexpr std::string_view style_sheet =
#include "colours.css.inc"
#include "compare.css.inc"
    ;

constexpr std::string_view how_to_read = R"(<dl>
<div><dt><div class="bar"><b style="width:60%"></b></div></dt>
<dd>The median of the runs, on a scale from zero.</dd></div>
<div><dt><div class="bar"><b style="width:60%"></b><i style="left:45%;width:30%"></i></div></dt>
<dd>The line spans the runs; of many, their middle, where the true median most likely lies. ± is half
of that.</dd></div>
<div class="starving"><dt><div class="bar"><b style="width:60%"></b></div></dt>
<dd>Grey: some clients got no reply, so the figure flatters the server.</dd></div>
<div><dt class="bad">red</dt><dd>The server has hit a wall, which is named with it.</dd></div>
<div><dt>level, slower, faster</dt><dd>How a rate stands to the floor's: surely within 5%, or surely
over 7% off. If neither is sure, it says "cannot tell".</dd></div>
<div><dt>p99, p50</dt><dd>99 in 100 replies, or half of them, came at least this soon.</dd></div>
<div><dt>2nd client, slowdown</dt><dd>How much longer a heavy request takes when another runs too:
2x if they take turns, 1x if they run side by side.</dd></div>
</dl>
)";

/// A part of the page with a heading of its own. One without markup is left out.
struct Section {
  std::string id;
  std::string heading;
  std::string markup;
};

std::string_view which_way(const Metric& metric) {
  const bool more = metric.unit == Unit::rate || metric.unit == Unit::count ||
                    metric.key == to_floor("throughput");
  return more ? "more is better" : "less is better";
}

std::string heading_cell(std::string_view label, const Metric& metric) {
  return fmt::format("<th>{}{}</th>", escaped(label), element("small", which_way(metric)));
}

std::string table_markup(std::string_view headings, std::string_view rows) {
  return fmt::format(R"(<div class="table" tabindex="0"><table>
<thead><tr><th>server</th>{}</tr></thead>
{}</table></div>
)",
                     headings, rows);
}

std::string cell(std::string_view markup, bool bad) {
  return fmt::format("<td{}>{}</td>", bad ? " class=\"bad\"" : "", markup);
}

std::string bar_cell(const Row& row, const Metric& metric, double scale) {
  const auto figure = row.figure(metric.key);
  if (!figure) return cell(row.cell(metric), row.cell(metric) != "-");
  return fmt::format(
      R"(<td>{} {}<div class="bar" title="{} to {}"><b style="width:{:.1f}%"></b>)"
      R"(<i style="left:{:.1f}%;width:{:.1f}%"></i></div></td>)",
      row.cell(metric), element("small", metric.unit == Unit::share ? "" : figure->spread()),
      show(figure->low, metric.unit), show(figure->high, metric.unit), 100 * figure->median / scale,
      100 * figure->low / scale, 100 * (figure->high - figure->low) / scale);
}

/// The row's first wall, or what else must be read along with it.
std::string row_note(const Table& table, const Row& row) {
  if (row.starved() > 0) return element("small", row.note(), "bad");
  for (const Metric& metric : table.scenario.metrics) {
    if (const std::string wall = row.wall(metric); !wall.empty()) {
      return element("small", wall, "bad");
    }
  }
  return element("small", row.note());
}

Section scenario_section(const Table& table, const Machine& machine) {
  const Scenario& scenario = table.scenario;
  std::string headings;
  for (const Metric& metric : scenario.metrics) headings += heading_cell(metric.label, metric);
  std::string rows;
  for (const Row& row : table.rows) {
    rows += walls::starves(row) || walls::holds_too_few(machine, row) ? "<tr class=\"starving\">"
                                                                      : "<tr>";
    rows += "<th>" + escaped(row.server) + row_note(table, row) + "</th>";
    for (const Metric& metric : scenario.metrics) {
      rows += bar_cell(row, metric, table.scale(metric));
    }
    rows += "</tr>\n";
  }
  return {scenario.name, scenario.question,
          element("p", explain(table), "finding") + element("p", scenario.method, "method") +
              table_markup(headings, rows)};
}

std::string glance_table(const Glance& glance, const std::vector<Contender>& servers) {
  std::string headings;
  for (const auto& [metric, cells] : glance.columns) {
    headings += heading_cell(metric.headline, metric);
  }
  std::string rows;
  for (std::size_t index = 0; index < servers.size(); ++index) {
    rows += "<tr>" + element("th", servers[index].name);
    for (const auto& [metric, cells] : glance.columns) {
      const auto& [figure, standing, wall, bad] = cells[index];
      rows += cell(escaped(figure) + element("small", wall.empty() ? standing : wall), bad);
    }
    rows += "</tr>\n";
  }
  const std::string caption = glance.caption.empty() ? "" : element("p", glance.caption, "method");
  return caption + table_markup(headings, rows);
}

Section glance_section(const Report& report) {
  std::string tables;
  for (const Glance& glance : at_a_glance(report)) tables += glance_table(glance, report.servers);
  return {"glance", "At a glance", tables};
}

Section targets_section(const Report& report) {
  std::string rows;
  for (const Verdict& verdict : report.verdicts) {
    rows +=
        fmt::format("<tr>{}<td>{} {}</td>{}{}</tr>\n", element("th", verdict.subject),
                    show(verdict.measured.median, verdict.unit),
                    element("small", verdict.measured.spread()), element("td", verdict.wanted()),
                    element("td", verdict.outcome(), verdict.met() ? "good" : "bad"));
  }
  return {"targets", "Targets", rows.empty() ? "" : "<table>\n" + rows + "</table>\n"};
}

Section conditions_section(const Report& report) {
  std::string markup = "<dl>";
  for (const Contender& server : report.servers) {
    markup += "<div>" + element("dt", server.name) + element("dd", server.description) + "</div>\n";
  }
  markup += "</dl>\n";
  for (const std::string& sentence : report.conditions()) {
    markup += element("p", sentence, "method");
  }
  return {"conditions", "The servers and the machine", markup};
}

std::string markup_of(const Section& section) {
  if (section.markup.empty()) return "";
  return fmt::format(R"(<section id="{}"><header>{}<a href="#contents">Contents</a></header>
{}</section>
)",
                     section.id, element("h2", section.heading), section.markup);
}

}  // namespace

std::string to_html(const Report& report) {
  std::vector<Section> details{{"picture", "The chart", to_svg(report).value_or("")}};
  for (const Table& table : report.tables) {
    details.push_back(scenario_section(table, report.machine));
  }
  details.push_back({"key", "How to read the tables", std::string(how_to_read)});
  details.push_back(conditions_section(report));

  std::string body = markup_of(glance_section(report)) + markup_of(targets_section(report));
  body += "<nav id=\"contents\"><h2>Contents</h2><ul>\n";
  for (const auto& [id, heading, markup] : details) {
    if (markup.empty()) continue;
    body += fmt::format("<li><a href=\"#{}\">{}</a></li>\n", id, escaped(heading));
  }
  body += "</ul></nav>\n";
  for (const Section& section : details) body += markup_of(section);

  const std::string_view warning =
      R"(<p class="bad">The machine was busy: <a href="#conditions">do not trust</a> what is )"
      "marked as disturbed or with *.</p>";
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>fibloop: servers side by side</title>
<style>{}</style>
<main>
<h1>Fibonacci servers, side by side</h1>{}
{}</main>
</html>
)",
                     style_sheet, report.busy() ? warning : "", body);
}

}  // namespace bench
