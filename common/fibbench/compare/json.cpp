// A report as JSON, with every sample in it.

#include <nlohmann/json.hpp>

#include <fibbench/compare/findings.hpp>
#include <fibbench/compare/report.hpp>

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

Json json_of(const Figure& figure) {
  return {{"median", figure.median},
          {"min", figure.least},
          {"max", figure.most},
          {"low", figure.low},
          {"high", figure.high}};
}

Json json_of(const Row& row) {
  if (!row.failure.empty()) return {{"failure", row.failure}};
  Json figures = Json::object();
  for (const auto& [key, value] : row.samples.front()) {
    if (const auto figure = row.figure(key)) figures[key] = json_of(*figure);
  }
  Json json{{"figures", figures},
            {"limited_by_client", row.limited_by_client()},
            {"disturbed", row.disturbed()},
            {"samples", row.samples}};
  if (const auto standing = row.standing()) json["standing"] = show(*standing);
  return json;
}

Json json_of(const Table& table) {
  Json results = Json::object();
  for (const Row& row : table.rows) results[row.server] = json_of(row);
  return {{"question", table.scenario.question}, {"method", table.scenario.method},
          {"repeats", table.effort.repeats},     {"duration", table.effort.window.count()},
          {"finding", explain(table)},           {"results", results}};
}

}  // namespace

std::string to_json(const Report& report) {
  const Machine& machine = report.machine;
  Json json{{"version", format_version},
            {"machine",
             {{"processor", machine.processor},
              {"kernel", machine.kernel},
              {"cores", machine.cores.size()},
              {"busy", report.busy()},
              {"retakes", report.retakes}}},
            {"settings",
             {{"repeats", report.effort.repeats},
              {"duration", report.effort.window.count()},
              {"heavy_n", machine.heavy_n},
              {"most_connections", machine.most_connections}}},
            {"servers", Json::object()},
            {"skipped", Json::object()},
            {"scenarios", Json::object()},
            {"targets", Json::array()}};
  for (const Contender& server : report.servers) json["servers"][server.name] = server.description;
  for (const Contender& server : report.skipped) json["skipped"][server.name] = server.remedy();
  for (const Table& table : report.tables) json["scenarios"][table.scenario.name] = json_of(table);
  for (const Verdict& verdict : report.verdicts) {
    json["targets"].push_back(
        {{"subject", verdict.subject},
         {"measured", json_of(verdict.measured)},
         {verdict.target.is_minimum ? "at_least" : "at_most", verdict.target.bound},
         {"met", verdict.met()},
         {"outcome", verdict.outcome()}});
  }
  // A failure may quote bytes of a server's that are not UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace bench
