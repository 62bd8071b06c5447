// JSON Lines, or a JSON array, as a table. The columns are the keys of the first records.
#include <deque>
#include <format>
#include <set>

#include "fusegrad/error.h"
#include "io/csv_records.h"
#include "io/json.h"
#include "io/tables.h"

namespace fg {
namespace {

class JsonTable final : public Table {
 public:
  JsonTable(std::string start, TextReader reader)
      : text_(std::move(start)), reader_(std::move(reader)) {
    if (equal_ignoring_case(std::filesystem::path(reader_.name()).extension().string(), ".json"))
      take_document();
    for (int ahead = 0; ahead < 50 && read_record(); ++ahead) {
    }
    if (records_.empty()) throw InputError(std::format("{}: it is empty", reader_.name()));
    std::set<std::string> keys;
    for (const auto& [line, record] : records_) {
      for (const auto& [key, value] : record.items()) keys.insert(key);
    }
    if (keys.size() > most_columns)
      throw LimitError(
          std::format("{}: it has more than {} columns", reader_.name(), most_columns));
    columns_.assign(keys.begin(), keys.end());
    cells_.resize(columns_.size());
    views_.resize(columns_.size());
    place_ = records_.front().first;
  }

  std::span<const std::string_view> next_row() override {
    if (records_.empty() && !read_record()) return {};
    Json& record = records_.front().second;
    place_ = records_.front().first;
    for (size_t column = 0; column < columns_.size(); ++column) {
      Json& value = record[columns_[column]];
      cells_[column] = value.is_string() ? std::move(value.get_ref<std::string&>())
                       : value.is_null() ? ""
                                         : value.dump();
      views_[column] = cells_[column];
    }
    records_.pop_front();
    return views_;
  }

  std::string location() const override {
    return std::format("{}:{}{}", reader_.name(), is_document_ ? " record " : "", place_);
  }

 private:
  /// A file with this extension may also hold lines.
  void take_document() {
    text_ = reader_.read_rest(std::move(text_));
    const size_t first = text_.find_first_not_of(" \t\n");
    if (first == std::string::npos || (text_[first] != '[' && !Json::accept(text_))) return;
    is_document_ = true;
    Json document = parse(std::exchange(text_, ""));
    if (!document.is_array()) return add(std::move(document));
    for (Json& record : document) {
      ++place_;
      add(std::move(record));
    }
  }

  bool read_record() {
    while (true) {
      size_t end = text_.find('\n', next_);
      if (end == std::string::npos) text_.erase(0, std::exchange(next_, 0));
      for (size_t searched = text_.size(); end == std::string::npos && reader_.append_to(text_);)
        end = text_.find('\n', std::exchange(searched, text_.size()));
      if (next_ >= text_.size()) return false;
      const std::string_view line = std::string_view(text_).substr(next_, end - next_);
      next_ += line.size() + (end == std::string::npos ? 0 : 1);
      place_ = ++lines_;
      if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
      add(parse(line));
      return true;
    }
  }

  Json parse(std::string_view text) const {
    try {
      return parse_json(text);
    } catch (const InputError& fault) {
      throw InputError(
          std::format("{}: {}", is_document_ ? reader_.name() : location(), fault.what()));
    }
  }

  void add(Json record) {
    if (record.is_string()) record = Json{{"text", std::move(record)}};
    if (record.is_array()) record = Json{{"messages", std::move(record)}};
    if (!record.is_object() || record.empty())
      throw InputError(
          std::format("{}: expected an object such as {{\"text\": \"...\"}}", location()));
    records_.emplace_back(place_, std::move(record));
  }

  std::string text_;
  size_t next_ = 0;
  TextReader reader_;
  bool is_document_ = false;
  int64_t lines_ = 0;
  int64_t place_ = 0;
  std::deque<std::pair<int64_t, Json>> records_;  // read ahead, with their places
  std::vector<std::string> cells_;
  std::vector<std::string_view> views_;
};

}  // namespace

std::unique_ptr<Table> open_json_table(std::string start, TextReader reader) {
  return std::make_unique<JsonTable>(std::move(start), std::move(reader));
}

}  // namespace fg
