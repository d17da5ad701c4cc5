#include "service/cli/table.h"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "api/export/csv.h"
#include "api/printable.h"

namespace etwlens::cli {
namespace {

using api::Json;

// A longer value is shown whole, but does not push the other rows' columns out.
constexpr size_t kMaxColumnWidth = 60;

struct Cell {
  std::string text;
  size_t width;
  bool is_number;
};

// fmt knows which characters take two columns, but tells only by how it pads.
size_t display_width(const std::string& text) {
  return kMaxColumnWidth - (fmt::formatted_size("{:<{}}", text, kMaxColumnWidth) - text.size());
}

Cell to_cell(const Json& value) {
  std::string text =
      value.is_null() ? "NULL" : api::printable(value.is_string() ? value.get<std::string>() : value.dump());
  const size_t width = display_width(text);
  return {std::move(text), width, value.is_number()};
}

std::vector<Cell> to_cells(const Json& row) {
  std::vector<Cell> cells;
  for (const Json& value : row) cells.push_back(to_cell(value));
  return cells;
}

std::string table_line(const std::vector<Cell>& cells, const std::vector<size_t>& widths) {
  std::string line;
  for (size_t column = 0; column < cells.size(); ++column) {
    const Cell& cell = cells[column];
    const std::string padding(widths[column] - cell.width, ' ');
    const bool is_last = column + 1 == cells.size();
    line += cell.is_number ? padding + cell.text : cell.text + (is_last ? "" : padding);
    line += is_last ? "\n" : "  ";
  }
  return line;
}

std::string csv_field(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_number()) return value.dump();
  return api::csv_text(value.is_string() ? value.get<std::string>() : value.dump());
}

std::string csv_line(const Json& row) {
  std::string line;
  for (size_t column = 0; column < row.size(); ++column) line += (column == 0 ? "" : ",") + csv_field(row[column]);
  return line + '\n';
}

}  // namespace

std::string to_table(const Json& result) {
  std::vector<std::vector<Cell>> lines = {to_cells(result.at("columns"))};
  for (const Json& row : result.at("rows")) lines.push_back(to_cells(row));
  std::vector<size_t> widths(lines.front().size());
  for (const std::vector<Cell>& cells : lines) {
    for (size_t column = 0; column < cells.size(); ++column) {
      widths.at(column) = std::max(widths.at(column), cells[column].width);
    }
  }
  std::vector<Cell> rule;
  rule.reserve(widths.size());
  for (const size_t width : widths) rule.push_back({std::string(width, '-'), width, false});
  lines.insert(lines.begin() + 1, std::move(rule));

  std::string table;
  for (const std::vector<Cell>& cells : lines) table += table_line(cells, widths);
  return table;
}

std::string to_csv(const Json& result) {
  std::string csv = csv_line(result.at("columns"));
  for (const Json& row : result.at("rows")) csv += csv_line(row);
  return csv;
}

}  // namespace etwlens::cli
