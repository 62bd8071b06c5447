// Hugging Face's tokenizer.json.
#include <format>

#include "fusegrad/error.h"
#include "graph/format.h"
#include "graph/sorting.h"
#include "io/utf8.h"
#include "text/bpe.h"

namespace fg {
namespace {

/// Printable bytes stand for themselves, and the others for U+0100 onwards.
constexpr std::array<int32_t, 256> byte_spellings = [] {
  std::array<int32_t, 256> codes{};
  for (int32_t byte = 0, next = 256; byte < 256; ++byte)
    codes.at(byte) = (byte > 32 && byte < 127) || (byte > 160 && byte != 173) ? byte : next++;
  return codes;
}();

std::string spelt_bytes(std::string_view spelling) {
  static constexpr auto bytes_by_code = [] {
    std::array<char, 324> bytes{};
    for (int byte = 0; byte < 256; ++byte)
      bytes.at(byte_spellings.at(byte)) = static_cast<char>(byte);
    return bytes;
  }();
  std::string bytes;
  for_each_code_point(spelling, [&](int32_t code) {
    // An added token may have characters that spell no byte, such as spaces.
    if (code >= std::ssize(bytes_by_code) ||
        (bytes_by_code.at(code) == 0 && code != byte_spellings[0]))
      return append_code_point(bytes, code);
    bytes += bytes_by_code.at(code);
  });
  return bytes;
}

[[noreturn]] void unsupported(std::string_view what) {
  throw InputError(
      std::format("only byte-level BPE can be read, but this tokenizer has {:.100}", what));
}

const Json& part_of(const Json& json, const char* key) {
  static const Json absent;
  return json.contains(key) ? json.at(key) : absent;
}

/// The stages of a part that may be absent, or be a sequence of others.
void for_each_stage(const Json& part, const char* list,
                    const std::function<void(const std::string& type, const Json&)>& visit) {
  if (part.is_null()) return;
  if (part.at("type") != "Sequence") return visit(part.at("type"), part);
  for (const Json& stage : part.at(list)) for_each_stage(stage, list, visit);
}

std::string as_pattern(std::string_view literal) {
  std::string expression;
  for_each_code_point(literal,
                      [&](int32_t code) { expression += std::format("\\x{{{:x}}}", code); });
  return expression;
}

void read_cuts(const Json& json, Bpe& bpe) {
  for_each_stage(part_of(json, "normalizer"), "normalizers",
                 [&](const std::string& type, const Json&) {
                   if (type != "NFC") unsupported("the normalizer " + type);
                   bpe.composes = true;
                 });
  bool is_byte_level = false;
  for_each_stage(
      part_of(json, "pre_tokenizer"), "pretokenizers",
      [&](const std::string& type, const Json& stage) {
        if (is_byte_level) unsupported("a pre-tokenizer after ByteLevel");
        if (bpe.cuts.size() == 16) unsupported("more than 16 pre-tokenizers");
        Bpe::Cut& cut = bpe.cuts.emplace_back();
        if (type == "ByteLevel") {
          is_byte_level = true;
          cut.adds_space = stage.value("add_prefix_space", true);
          if (stage.value("use_regex", true)) cut.pattern.emplace(gpt2_words);
        } else if (type == "Digits") {
          cut.pattern.emplace(stage.value("individual_digits", false) ? "\\p{N}" : "\\p{N}+");
        } else if (type == "Split" && stage.at("behavior") == "Isolated") {
          const Json& pattern = stage.at("pattern");
          cut.pattern.emplace(pattern.contains("Regex")
                                  ? pattern.at("Regex").get<std::string>()
                                  : as_pattern(pattern.at("String").get<std::string>()),
                              true);
        } else {
          unsupported("the pre-tokenizer " + type);
        }
      });
  if (!is_byte_level) unsupported("no ByteLevel pre-tokenizer");
}

/// Returns the id.
int32_t set_piece(Vocabulary& vocabulary, const Json& given_id, std::string bytes) {
  const int64_t id = whole_number(given_id);
  if (id < 0 || id >= 1 << 21) throw InputError(std::format("the token id {} is out of range", id));
  if (id >= std::ssize(vocabulary.pieces)) vocabulary.pieces.resize(id + 1);
  vocabulary.pieces[id] = std::move(bytes);
  return static_cast<int32_t>(id);
}

void read_added_tokens(const Json& json, Bpe& bpe) {
  std::vector<std::string> verbatim;
  const Json& tokens = part_of(json, "added_tokens");
  if (tokens.is_object()) unsupported("added tokens that are not a list");
  for (const Json& token : tokens) {
    const auto& content = token.at("content").get_ref<const std::string&>();
    const int32_t id = set_piece(bpe, token.at("id"), content);
    if (token.value("special", false)) {
      bpe.specials[content] = id;
      continue;
    }
    if (token.value("lstrip", false) || token.value("rstrip", false) ||
        token.value("single_word", false))
      unsupported("an added token that depends on its neighbours: " + content);
    bpe.whole_words[verbatim.emplace_back(content)] = id;
  }
  sort_by(verbatim, [](const std::string& content) { return -std::ssize(content); });
  std::string any;
  for (const std::string& content : verbatim) append(any, "|", as_pattern(content));
  if (!any.empty()) bpe.verbatim.emplace(any);

  for_each_stage(
      part_of(json, "post_processor"), "processors",
      [&](const std::string& type, const Json& stage) {
        if (type != "TemplateProcessing" || !stage.at("single").at(0).contains("SpecialToken"))
          return;
        const auto start = bpe.specials.find(
            stage.at("single").at(0).at("SpecialToken").at("id").get<std::string>());
        if (start != bpe.specials.end()) bpe.start = start->second;
      });
}

void read_merges(const Json& model, Bpe& bpe) {
  // A special token that the merges could build would let text forge it.
  TextMap<int32_t> ids(model.at("vocab").size());
  for (const auto& [spelling, given_id] : model.at("vocab").items()) {
    if (bpe.specials.contains(spelling)) continue;
    const int32_t id = set_piece(bpe, given_id, spelt_bytes(spelling));
    ids[spelling] = id;
    if (model.value("ignore_merges", false)) bpe.whole_words.emplace(bpe.pieces[id], id);
  }
  std::set<int32_t> special_ids;
  for (const auto& [name, id] : bpe.specials) special_ids.insert(id);
  for (const TextMap<int32_t>* ordinary : {&ids, &bpe.whole_words}) {
    for (const auto& [spelling, id] : *ordinary) {
      if (special_ids.contains(id))
        throw InputError(std::format("'{:.40}' has the id of a special token, {}", spelling, id));
    }
  }
  const auto id_of = [&](const std::string& spelling) {
    const auto found = ids.find(spelling);
    return found == ids.end() ? -1 : found->second;
  };
  for (int byte = 0; byte < 256; ++byte)
    bpe.byte_ids.at(byte) = id_of(spell_bytes(std::string(1, static_cast<char>(byte))));

  bpe.merges.reserve(model.at("merges").size());
  for (int32_t rank = 0; const Json& merge : model.at("merges")) {
    std::string left = merge.is_array() ? merge.at(0) : merge;
    const size_t space = merge.is_array() ? left.size() : std::min(left.find(' '), left.size());
    const std::string right = merge.is_array() ? merge.at(1).get<std::string>()
                                               : left.substr(std::min(space + 1, left.size()));
    left.resize(space);
    const std::array parts{id_of(left), id_of(right), id_of(left + right)};
    if (std::ranges::min(parts) >= 0) {
      bpe.merges[pair_key(parts[0], parts[1])] = {rank++, parts[2]};
    } else if (!bpe.specials.contains(left + right)) {
      throw InputError(std::format(
          "the merge of '{:.40}' and '{:.40}' names a token that is not in the vocabulary", left,
          right));
    }
  }
}

/// What `to_json` makes of a vocabulary of characters.
SharedVocabulary read_characters(const Json& json) {
  Bpe read;
  for (const auto& [character, id] : json.at("model").at("vocab").items())
    set_piece(read, id, character);
  std::string characters;
  for (const std::string& piece : read.pieces) characters += piece;
  SharedVocabulary vocabulary = character_vocabulary(characters);
  if (vocabulary->pieces != read.pieces) unsupported("no ByteLevel pre-tokenizer");
  return vocabulary;
}

}  // namespace

std::string spell_bytes(std::string_view bytes) {
  std::string spelling;
  for (const unsigned char byte : bytes) append_code_point(spelling, byte_spellings.at(byte));
  return spelling;
}

SharedVocabulary read_tokenizer_json(const Json& json) try {
  const Json& model = json.at("model");
  if (model.value("type", "BPE") != "BPE" || !model.contains("merges"))
    unsupported("a model of the type " + model.value("type", "unknown"));
  if (model.at("merges").empty() && part_of(json, "pre_tokenizer").is_null() &&
      part_of(json, "normalizer").is_null())
    return read_characters(json);
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!part_of(model, key).is_null() && model.at(key) != Json("")) unsupported(key);
  }
  const auto bpe = std::make_shared<Bpe>();
  read_cuts(json, *bpe);
  read_added_tokens(json, *bpe);
  read_merges(model, *bpe);
  bpe->source = json.dump();
  return bpe;
} catch (const Json::exception& fault) {
  throw InputError(std::format("it is not a tokenizer.json ({:.120})", fault.what()));
}

Json tokenizer_json(Json vocabulary, Json merges, bool byte_level) {
  const Json bytes = {{"type", "ByteLevel"},
                      {"add_prefix_space", false},
                      {"trim_offsets", true},
                      {"use_regex", true}};
  return {{"version", "1.0"},
          {"added_tokens", Json::array()},
          {"pre_tokenizer", byte_level ? bytes : Json()},
          {"decoder", byte_level ? bytes : Json{{"type", "Fuse"}}},
          {"model",
           {{"type", "BPE"}, {"vocab", std::move(vocabulary)}, {"merges", std::move(merges)}}}};
}

}  // namespace fg
