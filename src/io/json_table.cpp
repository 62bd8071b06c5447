// JSON Lines, or a JSON array, as a table. The columns are the keys of the first records.
#include <algorithm>
#include <deque>
#include <format>
#include <set>

#include "fusegrad/error.h"
#include "io/json.h"
#include "io/tables.h"

namespace fg {
namespace {

class JsonTable final : public Table {
 public:
  JsonTable(std::string start, TextReader reader) : name_(reader.name()) {
    // A file with this extension may also hold lines.
    if (equal_ignoring_case(std::filesystem::path(name_).extension().string(), ".json")) {
      start = reader.read_rest(std::move(start));
      is_document_ = trimmed(start).starts_with('[') || Json::accept(start);
      if (is_document_) take_document(parse(std::exchange(start, "")));
    }
    lines_.emplace(std::move(start), std::move(reader));
    for (int ahead = 0; ahead < 50 && read_record(); ++ahead) {
    }
    if (records_.empty()) throw InputError(std::format("{}: it is empty", name_));
    std::set<std::string> keys;
    for (const auto& [line, record] : records_) {
      for (const auto& [key, value] : record.items()) keys.insert(key);
    }
    require_few_columns(name_, keys.size());
    columns_.assign(keys.begin(), keys.end());
    cells_.resize(columns_.size());
    views_.resize(columns_.size(), "");
    place_ = records_.front().first;
  }

  std::span<const std::string_view> next_row() override {
    if (records_.empty() && !read_record()) return {};
    Json& record = records_.front().second;
    place_ = records_.front().first;
    // By the record's own keys, which may be far fewer than the columns.
    for (const size_t column : filled_) views_[column] = "";
    filled_.clear();
    for (auto& [key, value] : record.get_ref<Json::object_t&>()) {
      const size_t column = std::ranges::lower_bound(columns_, key) - columns_.begin();
      if (column == columns_.size() || columns_[column] != key) continue;
      filled_.push_back(column);
      cells_[column] = value.is_string() ? std::move(value.get_ref<std::string&>())
                       : value.is_null() ? ""
                                         : value.dump();
      views_[column] = cells_[column];
    }
    records_.pop_front();
    return views_;
  }

  std::string location() const override {
    return std::format("{}:{}{}", name_, is_document_ ? " record " : "", place_);
  }

 private:
  void take_document(Json document) {
    if (!document.is_array()) return add(std::move(document));
    for (Json& record : document) {
      ++place_;
      add(std::move(record));
    }
  }

  bool read_record() {
    while (const std::optional<std::string_view> line = lines_.value().next()) {
      place_ = lines_.value().number();
      if (trimmed(*line).empty()) continue;
      add(parse(*line));
      return true;
    }
    return false;
  }

  Json parse(std::string_view text) const {
    try {
      return parse_json(text);
    } catch (const InputError&) {
      rethrow_at(is_document_ ? name_ : location());
    }
  }

  void add(Json record) {
    if (record.is_string()) record = Json{{"text", std::move(record)}};
    if (record.is_array()) record = Json{{"messages", std::move(record)}};
    if (!record.is_object() || record.empty())
      throw InputError(
          std::format(R"({}: expected an object such as {{"text": "..."}})", location()));
    records_.emplace_back(place_, std::move(record));
  }

  std::string name_;
  std::optional<LineReader> lines_;
  bool is_document_ = false;
  int64_t place_ = 0;
  std::deque<std::pair<int64_t, Json>> records_;  // read ahead, with their places
  std::vector<std::string> cells_;
  std::vector<std::string_view> views_;
  std::vector<size_t> filled_;  // the columns that the last record had
};

}  // namespace

std::unique_ptr<Table> open_json_table(std::string start, TextReader reader) {
  return std::make_unique<JsonTable>(std::move(start), std::move(reader));
}

}  // namespace fg
