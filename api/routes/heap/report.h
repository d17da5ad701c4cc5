#pragma once

#include <functional>
#include <memory>

#include "api/routing/route.h"
#include "decoder/heap/report.h"
#include "storage/queries/heap/catalog.h"

// What the routes for diffs and for leaks share: suppressions, groups, pages and exports.
namespace etwlens::api {

Field allow_incomplete_parameter();
storage::Incomplete requested_incomplete(const Request& request);
Field suppress_parameter();
// The two above, `group` and `format`.
Fields report_parameters();
std::vector<std::string> export_types();

// The fields of a stack's row or a group's, after `own`.
Schema report_row_schema(Fields own = {});

struct ShownReport {
  heap::Report report;
  std::vector<std::string> snapshot_ids;
  std::shared_ptr<const void> source;  // what the report borrows from
};

Json row_json(const ShownReport& shown, const heap::Row& row);

// The file that the request asks for, or `summary` with a page of groups or of rows.
Reply report_reply(const Request& request, ShownReport shown, Json summary,
                   const std::function<Json(const ShownReport&, const heap::Row&)>& to_json);

}  // namespace etwlens::api
