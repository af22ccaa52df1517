#include <fibbench/load/verdict.hpp>

#include <fibbench/load/text_layout.hpp>

namespace bench {

std::string Verdict::wanted() const {
  return (target.is_minimum ? "≥ " : "≤ ") + show(target.bound, unit);
}

std::string Verdict::outcome() const {
  if (!doubt.empty()) return doubt;
  if (measured.count < Figure::fewest_to_judge) return "too few runs";
  const bool above = measured.surely_at_least(target.bound);
  const bool below = measured.surely_at_most(target.bound);
  if (target.is_minimum ? above : below) return "met";
  if (above || below) return "MISSED";
  return show(Standing::cannot_tell);
}

std::string verdicts_text(const std::vector<Verdict>& verdicts) {
  if (verdicts.empty()) return "";
  TextTable rows;
  for (const Verdict& verdict : verdicts) {
    rows.push_back({verdict.subject, show(verdict.measured.median, verdict.unit),
                    verdict.measured.spread(), verdict.wanted(), verdict.outcome()});
  }
  return "\nTargets\n\n" + tabulate(rows, "<><");
}

}  // namespace bench
