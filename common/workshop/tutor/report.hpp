// What the tutor's own files share.
#pragma once

#include <map>
#include <string>

#include "tutor.hpp"

namespace tutor {

/// The fields of a report. explain.sh lists them.
using Report = std::map<std::string, std::string>;

Report report_of(const Diagnosis& diagnosis, const Stack& where);
/// Writes it to the file that $TUTOR_REPORT names, unless there is a report already.
void write(Report report);

/// What the running step said with `if_stuck` and the like.
const Diagnosis& stuck_diagnosis();
const std::string& thrown_cause();
const char* dangling_cause();
const char* missing_cause();

void watch_for_crashes();
void watch_for_hangs();

}  // namespace tutor
